// `mullion info`
#include <dlfcn.h>
#include <mullion/mullion.h>
#include <unistd.h>
#include <mullion/mullion.hpp>

#include <set>

#include "bindings/command/commands.hpp"
#include "bindings/command/installation.hpp"
#include "bindings/command/measure/trials.hpp"
#include "bindings/command/output.hpp"
#include "bindings/command/site.hpp"
#include "lib/kernels/kernels.hpp"
#include "lib/system/topology.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::command {
namespace {

using namespace detail;

struct RankFacts {
  std::array<char, 64> host{};
  std::array<char, 16> simd{};
  CpuMask cpus{};
  std::size_t free_shared = 0;
  int gpus = 0;
  bool is_crowded = false;
};

// This program links no GPU runtime, so that it starts where there is none.
int count_gpus() {
  const std::string_view file = MULLION_GPU_LIBRARY;
  if (file.empty()) return 0;
  void* const library = dlopen((library_folder() / file).c_str(), RTLD_LAZY);
  void* const count = library != nullptr ? dlsym(library, "mullion_gpu_device_count") : nullptr;
  return count != nullptr ? reinterpret_cast<decltype(&mullion_gpu_device_count)>(count)() : 0;
}

RankFacts own_facts() {
  RankFacts facts{.cpus = allowed_cpus(),
                  .free_shared = free_shared_memory(),
                  .gpus = count_gpus(),
                  .is_crowded = registry().is_crowded()};
  gethostname(facts.host.data(), facts.host.size() - 1);
  simd_name().copy(facts.simd.data(), facts.simd.size() - 1);
  return facts;
}

// "0-3,8"
std::string runs_text(std::span<const int> ranks) {
  std::string runs;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs += text(runs.empty() ? "" : ",", ranks[first], last > first ? text("-", ranks[last]) : "");
  }
  return runs;
}

std::string nodes_table(const Shape& shape, std::span<const RankFacts> facts) {
  std::vector<std::vector<std::string>> rows{{"host", "ranks", "CPUs", "domains", "SIMD", "GPUs", "free /dev/shm"}};
  for (int node = 0; node < shape.nodes(); ++node) {
    const std::span<const int> ranks = shape.ranks_on(node);
    const RankFacts& first = facts[at(ranks.front())];
    CpuMask cpus{};
    std::set<std::pair<int, int>> domains;
    for (const int rank : ranks) {
      std::ranges::transform(cpus, facts[at(rank)].cpus, cpus.begin(), std::bit_or{});
      domains.emplace(shape.locality_of(rank).outer, shape.locality_of(rank).inner);
    }
    rows.push_back({first_line(first.host.data()), runs_text(ranks), text(count_cpus(cpus)), text(domains.size()),
                    first.simd.data(), text(first.gpus), text(first.free_shared >> 20U, " MiB")});
  }
  return table_text(rows, "llrrlrr");
}

std::string transports_table(TeamState& team) {
  constexpr std::array names{"shared memory", "MPI's RMA", "MPI's messages"};
  std::array<std::vector<int>, names.size()> peers;
  for (int peer = 1; peer < team.context.size(); ++peer)
    peers[static_cast<std::size_t>(team.channels.kind_for(peer))].push_back(peer);
  std::vector<std::vector<std::string>> rows{{"from rank 0 to", "collectives go by"}};
  for (std::size_t kind = 0; kind < names.size(); ++kind) {
    if (!peers[kind].empty())
      rows.push_back({(peers[kind].size() == 1 ? "rank " : "ranks ") + runs_text(peers[kind]), names[kind]});
  }
  return rows.size() > 1 ? table_text(rows, "ll") + "\n" : "";
}

std::vector<std::string> advice_for(TeamState& team, std::span<const RankFacts> facts) {
  const TeamContext& context = team.context;
  const Shape& shape = context.shape;
  std::vector<std::string> advice;
  if (context.size() == 1)
    advice.emplace_back("This is one rank. To see more, run it as you would a job: `mpiexec -n 4 mullion info`.");
  const std::span<const int> neighbours = shape.ranks_on(0).subspan(1);
  if (std::ranges::any_of(facts, &RankFacts::is_crowded)) {
    advice.emplace_back("Some node has more ranks than CPUs, so waits yield and all is slower.");
  } else if (!neighbours.empty() && facts[at(neighbours.front())].cpus == facts.front().cpus) {
    advice.push_back(text("Ranks are not bound to cores of their own. Add `",
                          mpi_name().starts_with("Open MPI") ? "--bind-to core" : "-bind-to core",
                          "` to mpiexec's options, or `--cpu-bind=cores` to srun's."));
  }
  if (!neighbours.empty() && context.transport() == Transport::automatic &&
      team.channels.kind_for(neighbours.front()) != ChannelKind::shared) {
    advice.push_back(
        text("A node's ranks got no shared window. Make room in /dev/shm (`docker run --shm-size=1g`)",
             mpi_name().starts_with("Open MPI") ? ", and have `sm` among the components of `--mca osc`." : "."));
  }
  if (!Topology::is_available())
    advice.emplace_back("Build Mullion with hwloc, so that its trees follow caches and NUMA domains.");
  return advice;
}

}  // namespace

int info() {
  const Team world{MPI_COMM_WORLD};
  TeamState& team = TeamAccess::state_of(world);
  const auto say = [&](const std::string& words) {
    if (world.rank() == 0) print(words);
  };
  const std::vector<RankFacts> facts = gather_all(team.context, own_facts());
  say(text(in_tone(Tone::heading, "Mullion " MULLION_VERSION), " on ", mpi_name(), " (MPI-", MPI_VERSION, ".",
           MPI_SUBVERSION, "), ", shape_text(team.context.shape),
           "\nBuilt with hwloc: ", Topology::is_available() ? "yes" : "no",
           ". Built for GPUs: " MULLION_GPU_PLATFORM ".\n\n", nodes_table(team.context.shape, facts), "\n",
           transports_table(team), in_tone(Tone::heading, "trials"), "\n"));

  bool is_wrong = false;
  for (const Trial& trial : trials()) {
    const std::optional<Error> failure = failure_of(trial, world);
    is_wrong |= failure && failure->code() != ErrorCode::unsupported;
    say(failure ? text(in_tone(Tone::bad, "no "), "  ", trial.name, "\n       ", failure->what(), "\n")
                : text(in_tone(Tone::good, "yes"), "  ", trial.name, "\n"));
  }
  const std::vector<std::string> advice = advice_for(team, facts);
  if (!advice.empty()) say(text("\n", in_tone(Tone::heading, "advice"), "\n"));
  for (const std::string& line : advice) say(line + "\n");
  return is_wrong ? 1 : 0;
}

}  // namespace mullion::command
