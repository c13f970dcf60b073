#include "rma/team/placement.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "lib/system/cpu.hpp"
#include "lib/system/topology.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/registry.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

void note_crowding(MPI_Comm machine) {
  CpuMask cpus = allowed_cpus();
  combine_by_mpi(machine, cpus, MPI_BOR);
  if (ranks_in(machine) > count_cpus(cpus)) registry().note_crowding();
}

// Ranks in containers of their own can crash or hang an MPI that makes them a shared window. Its file must be in a
// /dev/shm that all of them see. And Open MPI 4.1 takes any process with the maker's id for the file's maker.
bool can_share_windows(std::span<const ProcessInfo> process_infos) {
  std::map<int, std::uint64_t> shared_memory;  // by machine
  std::set<std::pair<int, pid_t>> processes;
  return std::ranges::all_of(process_infos, [&](const ProcessInfo& rank) {
    return shared_memory.try_emplace(rank.machine, rank.shared_memory).first->second == rank.shared_memory &&
           (!is_open_mpi() || processes.emplace(rank.machine, rank.process).second);
  });
}

// A node's ranks share memory by a window or through /proc. Where neither works, each container is a node.
std::vector<Locality> localities_of(const TeamContext& context, std::span<const ProcessInfo> process_infos) {
  const int ranks_per_node = context.settings.ranks_per_node.value_or(0);
  std::map<std::tuple<int, std::uint64_t, int>, int> nodes;
  std::vector<Locality> localities;
  for (const ProcessInfo& rank : process_infos) {
    const std::tuple node{rank.machine, context.can_share_windows ? 0 : rank.process_namespace,
                          ranks_per_node > 0 ? rank.world_rank / ranks_per_node : 0};
    localities.emplace_back(rank.locality).node = nodes.try_emplace(node, static_cast<int>(nodes.size())).first->second;
  }
  return localities;
}

Locality own_locality_among(const std::vector<int>& machine_ranks, const TeamContext& context) {
  if (const std::string description = context.settings.topology.value_or(""); !description.empty()) {
    const Topology machine{description};
    const auto place = std::ranges::find(machine_ranks, context.rank()) - machine_ranks.begin();
    return machine.locality_of_core(static_cast<int>(place) % machine.cores());
  }
  // It takes milliseconds, and two ranks form no levels.
  Locality locality = machine_ranks.size() > 2 ? own_locality() : Locality{};
  locality.is_crowded = registry().is_crowded();
  return locality;
}

}  // namespace

std::vector<int> find_machine_ranks(MPI_Comm communicator) {
  const Communicator machine = Communicator::node_of(communicator);
  note_crowding(machine.get());
  return Group{machine.get()}.translate(Group{communicator});
}

void find_places(TeamContext& context, const std::vector<int>& machine_ranks, std::string name) {
  TaggedTransport& transport = context.endpoint.transport();
  ProcessInfo own = ProcessInfo::own(rank_in(MPI_COMM_WORLD), machine_ranks.front());
  own.locality = own_locality_among(machine_ranks, context);
  const bool has_rings = context.transport() == Transport::automatic;
  if (has_rings) own.inbox = transport.open_inbox(machine_ranks);
  const std::vector<ProcessInfo> process_infos = gather_all(context, own);

  context.can_share_windows = can_share_windows(process_infos);
  context.shape = Shape{localities_of(context, process_infos)};
  for (const int peer : context.shape.node_ranks(context.rank())) {
    if (has_rings && peer != context.rank()) transport.connect(peer, process_infos[at(peer)].inbox);
  }
  context.agreement_tag = Tag::agreement;
  context.monitor.use_directory({std::move(name), context.shape, process_infos, context.rank()});
}

}  // namespace mullion::detail
