#include "bindings/command/measure/trials.hpp"

#include <mullion/mullion.hpp>

#include <vector>

#include "bindings/command/site.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::command {
namespace {

int right_of(const Team& team) { return (team.rank() + 1) % team.size(); }

bool try_collectives(const Team& team) {
  std::vector<int> ones(100000, 1);
  allreduce(team, inplace(ones), Op::sum);
  return allreduce(team, team.rank(), Op::max) == team.size() - 1 &&
         std::ranges::count(ones, team.size()) == std::ssize(ones);
}

bool passes_round(const Team& team, const Remote<int>& right, const int& own) {
  right.put(0, right.rank() + 1);
  const int seen = right.get(0);
  barrier(team);
  return seen == right.rank() + 1 && own == team.rank() + 1;
}

bool try_shared_region(const Team& team) {
  const SharedRegion<int> region{team, 1};
  return passes_round(team, region.on(right_of(team)), *region.data());
}

bool try_atomics(const Team& team) {
  const SharedRegion<std::int64_t> counters{team, 2};
  const std::int64_t turn = counters.on(0).fetch(0, Op::sum, 1);
  const int winners = allreduce(team, counters.on(0).compare_exchange(1, 0, 1).swapped ? 1 : 0, Op::sum);
  return allreduce(team, turn, Op::sum) == std::int64_t{team.size()} * (team.size() - 1) / 2 && winners == 1;
}

bool try_one_sided_region(const Team& team) {
  const OneSidedRegion<int> region{team, 1};
  const RegionKey key = region.key();
  std::vector<RegionKey> keys(detail::at(team.size()));
  allgather(team, std::span{&key, 1}, keys);
  return passes_round(team, Remote<int>{team, keys[detail::at(right_of(team))]}, *region.data());
}

bool try_exposed_memory(const Team& team) {
  static std::array<int, 1> memory{};  // which a peer may still write after an Error
  const SharedRegion<int> region = expose(team, memory);
  const bool is_right = passes_round(team, region.on(right_of(team)), memory.front());
  region.close();
  return is_right;
}

constexpr std::array all_trials{Trial{"collectives, and so the drop-in", try_collectives},
                                Trial{"windows: put and get on a SharedRegion", try_shared_region},
                                Trial{"atomics: fetch and compare_exchange", try_atomics},
                                Trial{"dynamic windows: a OneSidedRegion", try_one_sided_region},
                                Trial{"the program's own memory: expose", try_exposed_memory}};

}  // namespace

std::span<const Trial> trials() { return all_trials; }

std::optional<Error> failure_of(const Trial& trial, const Team& world) {
  detail::AllSettings settings = context_of(world).settings;
  if (settings.timeout == std::chrono::nanoseconds{}) settings.timeout = std::chrono::seconds{30};
  try {
    detail::all_or_none(context_of(world), [&] {
      const Team team = detail::TeamAccess::make(MPI_COMM_WORLD, settings);
      if (!trial.gives_right_values(team)) detail::fail(ErrorCode::mpi, "rank ", team.rank(), " got a wrong value");
    });
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace mullion::command
