#include "rma/team/registry.hpp"

#include <algorithm>
#include <array>

#include "lib/immortal.hpp"
#include "lib/text.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {

Registry& registry() {
  static Immortal<Registry> instance;
  return instance.value;
}

void Registry::hook_finalize() {
  const std::lock_guard lock{mutex_};
  if (finalized_ || !mpi_is_running())
    fail(ErrorCode::mpi, "a team can be made only between MPI_Init and MPI_Finalize");
  start_driving_mpi();
  if (!hooked_) call_in_finalize(end_all_teams, this);
  hooked_ = true;
}

void Registry::add(std::shared_ptr<TeamState> team) {
  const std::lock_guard lock{mutex_};
  const std::uint64_t id = team->context.id();
  teams_.emplace(id, std::move(team));
}

std::size_t Registry::live_teams() {
  const std::lock_guard lock{mutex_};
  return static_cast<std::size_t>(
      std::ranges::count_if(teams_, [](const auto& entry) { return !entry.second->is_dropped(); }));
}

Registry::Teams Registry::take_dropped(int size) {
  Teams dropped;
  const std::lock_guard lock{mutex_};
  for (auto entry = teams_.begin(); entry != teams_.end();) {
    const auto examined = entry++;
    const TeamState& team = *examined->second;
    if (team.context.size() == size && team.may_end_now()) dropped.insert(teams_.extract(examined));
  }
  return dropped;
}

void Registry::put_back(Teams& teams) {
  const std::lock_guard lock{mutex_};
  teams_.merge(teams);
}

void Registry::reclaim_teams_of_one() {
  Teams dropped = take_dropped(1);
  try {
    for (; !dropped.empty(); dropped.erase(dropped.begin())) dropped.begin()->second->end();
  } catch (const std::exception&) {  // The rest can end another time.
    put_back(dropped);
  }
}

void Registry::reclaim(TeamContext& context) {
  constexpr std::size_t batch = 16;

  PendingWork::advance_all();  // so that it is known which kernels have ended

  // If all of these ranks are in a team of their number, it has no others.
  Teams dropped = take_dropped(context.size());
  try {
    std::array<std::uint64_t, batch> ids{};
    std::array<std::uint64_t, batch> dropped_everywhere{};
    do {  // Rank 0 proposes the next few.
      auto proposal = dropped.upper_bound(ids.back());
      for (auto& id : ids) id = context.rank() == 0 && proposal != dropped.end() ? (proposal++)->first : no_value;
      minimum(context, ids);
      if (ids.front() == no_value) break;
      std::ranges::transform(ids, dropped_everywhere.begin(), [&](std::uint64_t id) { return dropped.count(id); });
      minimum(context, dropped_everywhere);
      for (std::size_t i = 0; i < batch; ++i) {
        if (dropped_everywhere[i] == 0) continue;
        dropped.at(ids[i])->end(&context);
        dropped.erase(ids[i]);
      }
    } while (ids.back() != no_value);
  } catch (...) {
    put_back(dropped);
    throw;
  }
  put_back(dropped);
}

int Registry::end_all_teams(MPI_Comm /*communicator*/, int /*key*/, void* value, void* /*extra*/) {
  Registry& self = *static_cast<Registry*>(value);
  self.stop_progress_thread();
  Teams teams;
  {
    const std::lock_guard lock{self.mutex_};
    self.finalized_ = true;
    teams.swap(self.teams_);
  }
  // A peer may still wait in any of them, so leave all before waiting for the first.
  for (const auto& [id, team] : teams) team->drop();
  try {
    for (const bool owners : {false, true}) {  // A transport outlasts the subteams that use it.
      for (const auto& [id, team] : teams) {
        if (team->context.endpoint.made_transport() == owners) team->end();
      }
    }
  } catch (...) {  // MPI itself has failed, and MPI_Finalize may as well go on.
  }
  // MPI may still use the memory of those that could not end.
  std::erase_if(teams, [](const auto& entry) { return entry.second->has_ended(); });
  for (const auto& [id, team] : teams) team->close();
  self.teams_.swap(teams);
  stop_driving_mpi();
  return MPI_SUCCESS;
}

void Registry::start_progress_thread() {
  const std::lock_guard lock{mutex_};
  if (!progress_thread_) progress_thread_ = std::make_unique<ProgressThread>();
}

void Registry::stop_progress_thread() {
  std::unique_ptr<ProgressThread> stopped;  // joined without the mutex
  const std::lock_guard lock{mutex_};
  stopped.swap(progress_thread_);
}

bool Registry::has_progress_thread() {
  const std::lock_guard lock{mutex_};
  return progress_thread_ != nullptr;
}

std::optional<bool> Registry::prefers_rma() {
  const std::lock_guard lock{mutex_};
  return prefers_rma_;
}

void Registry::note_preference(bool rma) {
  const std::lock_guard lock{mutex_};
  prefers_rma_ = rma;
}

}  // namespace mullion::detail
