#include <mullion/team.hpp>

#include "lib/limits.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/guard.hpp"

namespace mullion {

using detail::guarded;
using detail::TeamAccess;

namespace {

void check_communicator(MPI_Comm communicator) {
  using namespace detail;
  if (is_intercommunicator(communicator))
    fail(ErrorCode::invalid_argument, "a team cannot be made from an intercommunicator");
  if (const int ranks = ranks_in(communicator); ranks > most_ranks) {
    fail(ErrorCode::out_of_range, "a team can have ", most_ranks, " ranks, not ", ranks);
  }
}

// Collectives belong to no one rank, and so only to a wait for any.
void complete_deferred(detail::TeamState& state, int rank) {
  try {
    guarded(state, [&] {
      state.traffic.quiet(rank);
      detail::CollectiveQueue* const queue = state.started_collectives.load();
      if (queue != nullptr && rank == detail::any_rank) queue->wait_for_detached();
      state.mail.wait_for_detached(rank);
    });
  } catch (...) {  // The program takes all its buffers for its own again.
    if (state.roster.monitor.is_broken()) state.abandon_detached_calls();
    throw;
  }
}

}  // namespace

Team TeamAccess::enrol(MPI_Comm communicator, const AllSettings& settings) {
  registry().hook_finalize();
  if (communicator == MPI_COMM_NULL) return {};
  check_communicator(communicator);

  const auto state = std::make_shared<TeamState>(copy_when_all_arrive(communicator, settings), settings);
  registry().add(state);
  Team team;  // Its handles have a count of their own, since the registry keeps the state beyond the last of them.
  team.state_ = {state.get(), [state](TeamState* /*same*/) { state->drop(); }};
  guarded(*state, [&] {
    registry().reclaim(state->roster);
    all_or_none(state->roster, [&] {
      if (registry().live_teams() <= most_teams) return;
      fail(ErrorCode::out_of_memory, "rank ", state->roster.rank(), " is in ", most_teams,
           " teams, which is as many as a process can be; drop some");
    });
    state->roster.convene(settings, name_of_communicator(communicator));
  });
  return team;
}

Team TeamAccess::make(MPI_Comm communicator, const AllSettings& settings) {
  Team team = enrol(communicator, settings);
  if (!team) return team;
  TeamState& state = *team.state_;
  guarded(state, [&] {
    state.channels.open();
    state.one_sided_heap.open();
    state.open_window_if_tuned_for();
    if (state.roster.settings.progress_thread == true) {
      all_or_none(state.roster, [] { registry().start_progress_thread(); });
    }
  });
  return team;
}

Team::Team(MPI_Comm communicator, const Settings& settings) {
  detail::admit_thread();
  try {
    *this = TeamAccess::make(communicator, {settings});
  } catch (const std::bad_alloc&) {
    throw detail::lack_of_memory(detail::rank_in(MPI_COMM_WORLD));
  }
}

int Team::rank() const { return TeamAccess::state_of(*this).roster.rank(); }

int Team::size() const { return TeamAccess::state_of(*this).roster.size(); }

Team Team::split(int color, int key) const {
  detail::Roster& roster = TeamAccess::state_of(*this).roster;
  return guarded(*this, [&] {
    roster.monitor.enter({.action = detail::Action::split});
    detail::meet(roster);
    detail::meet_again(roster);
    return TeamAccess::make(roster.all.split(color, key).get(), roster.settings);
  });
}

Team Team::node() const { return split(TeamAccess::state_of(*this).roster.shape.node_of(rank())); }

void Team::progress() const {
  detail::admit_thread();
  TeamAccess::state_of(*this);
  detail::drive_mpi();
  detail::registry().advance_pending_work();
}

void Team::quiet() const { complete_deferred(TeamAccess::state_of(*this), detail::any_rank); }

void Team::quiet(int rank) const {
  detail::TeamState& state = TeamAccess::state_of(*this);
  state.roster.check_rank("quiet on", rank);
  complete_deferred(state, rank);
}

void Team::fence() const {
  guarded(*this, [&] { state_->traffic.fence(detail::any_rank); });
}

void Team::fence(int rank) const {
  detail::TeamState& state = TeamAccess::state_of(*this);
  state.roster.check_rank("a fence on", rank);
  guarded(state, [&] { state.traffic.fence(rank); });
}

void Team::check() const {
  guarded(*this, [&] { state_->roster.monitor.check(); });
}

void Team::abort(std::string_view reason) const {
  detail::admit_thread();
  detail::Monitor& monitor = TeamAccess::state_of(*this).roster.monitor;
  const Error error{ErrorCode::aborted,
                    detail::text("rank ", rank(), " aborted the team", reason.empty() ? "" : ": ", reason)};
  monitor.break_off(error, monitor.current().number + 1);
}

}  // namespace mullion
