#include <mullion/team.hpp>

#include "lib/hash.hpp"
#include "lib/limits.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/guard.hpp"
#include "rma/team/placement.hpp"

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

// Collective.
void open(detail::TeamState& state) {
  guarded(state, [&] {
    state.channels.open();
    state.one_sided_heap.open();
    state.open_window_if_tuned_for();
    if (state.context.settings.progress_thread == true) {
      all_or_none(state.context, [] { detail::registry().start_progress_thread(); });
    }
  });
}

void complete_deferred(detail::TeamState& state, int rank) {
  try {
    guarded(state, [&] { state.work.for_each([rank](detail::TeamWork& queue) { queue.wait_for_detached(rank); }); });
  } catch (...) {  // The program takes all its buffers for its own again.
    if (state.context.monitor.is_broken()) state.abandon_detached_calls();
    throw;
  }
}

// From each rank's colour and key.
std::vector<int> members_with(int color, std::span<const std::array<int, 2>> choices) {
  std::vector<int> members;
  for (int rank = 0; rank < std::ssize(choices); ++rank) {
    if (choices[detail::at(rank)][0] == color) members.push_back(rank);
  }
  std::ranges::sort(members, {}, [&](int rank) { return std::pair{choices[detail::at(rank)][1], rank}; });
  return members;
}

// Collective. Ends the dropped teams of the same ranks, and sees whether each rank may have one more.
void make_room_for(detail::TeamState& state) {
  using namespace detail;
  guarded(state, [&] {
    registry().reclaim(state.context);
    all_or_none(state.context, [&] {
      if (registry().live_teams() <= most_teams) return;
      fail(ErrorCode::out_of_memory, "rank ", state.context.rank(), " is in ", most_teams,
           " teams, which is as many as a process can be; drop some");
    });
  });
}

}  // namespace

Team TeamAccess::admit(const std::shared_ptr<TeamState>& state) {
  registry().add(state);
  if (!state->context.endpoint.made_transport()) ++state->context.endpoint.transport().unended_subteams;
  Team team;  // Its handles have a count of their own, since the registry keeps the state beyond the last of them.
  team.state_ = {state.get(), [state](TeamState* /*same*/) { state->drop(); }};
  return team;
}

Team TeamAccess::enrol(MPI_Comm communicator, const AllSettings& settings) {
  registry().hook_finalize();
  if (communicator == MPI_COMM_NULL) return {};
  check_communicator(communicator);
  registry().reclaim_teams_of_one();  // MPI may have no communicator left without theirs.
  Team team = admit(std::make_shared<TeamState>(copy_when_all_arrive(communicator, settings), settings));
  guarded(team, [&] {
    // MPI's collectives come first. After an agreement they would wait for ever for a rank that had failed in it.
    TeamContext& context = team.state_->context;
    const std::vector<int> machine_ranks = find_machine_ranks(context.communicator());
    make_room_for(*team.state_);
    context.convene(settings, machine_ranks, name_of_communicator(communicator));
  });
  return team;
}

Team TeamAccess::make(MPI_Comm communicator, const AllSettings& settings) {
  Team team = enrol(communicator, settings);
  if (team) open(*team.state_);
  return team;
}

Team TeamAccess::among(const Team& parent, std::span<const int> members, std::uint64_t id) {
  Team team = admit(std::make_shared<TeamState>(state_of(parent).context, members, id));
  make_room_for(*team.state_);
  guarded(team, [&] {
    team.state_->channels.open();
    team.state_->open_window_if_tuned_for();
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

int Team::rank() const { return TeamAccess::state_of(*this).context.rank(); }

int Team::size() const { return TeamAccess::state_of(*this).context.size(); }

Team Team::split(int color, int key) const {
  detail::TeamContext& context = TeamAccess::state_of(*this).context;
  return guarded(*this, [&] {
    const detail::CallId call = context.monitor.enter({.action = detail::Action::split});
    const auto choices = gather_all(context, std::array{color, key});
    std::shared_ptr<detail::TeamState> subteam;
    Team team;
    try {
      all_or_none(context, [&] {
        if (color < 0) return;
        const std::uint64_t id = detail::derived_id(detail::derived_id(context.id(), call.number), detail::at(color));
        subteam = std::make_shared<detail::TeamState>(context, members_with(color, choices), id);
      });
      if (!subteam) return team;
      team = TeamAccess::admit(subteam);
    } catch (...) {  // The others may have finished that agreement, and would wait for this rank in the subteam.
      using enum detail::Monitor::Repair;  // One that counts as dropped is in the registry, and can end like any other.
      if (subteam) subteam->context.monitor.break_off_for_exception(0, subteam->is_dropped() ? possible : impossible);
      throw;
    }
    make_room_for(*subteam);
    open(*subteam);
    return team;
  });
}

Team Team::node() const { return split(TeamAccess::state_of(*this).context.shape.node_of(rank())); }

void stop_progress_thread() { detail::registry().stop_progress_thread(); }

void Team::progress() const {
  detail::admit_thread();
  TeamAccess::state_of(*this);
  detail::drive_mpi();
  detail::PendingWork::advance_all();
}

void Team::quiet() const { complete_deferred(TeamAccess::state_of(*this), detail::any_rank); }

void Team::quiet(int rank) const {
  detail::TeamState& state = TeamAccess::state_of(*this);
  state.context.check_rank("quiet on", rank);
  complete_deferred(state, rank);
}

void Team::fence() const {
  guarded(*this, [&] { state_->rma_queues.fence(detail::any_rank); });
}

void Team::fence(int rank) const {
  detail::TeamState& state = TeamAccess::state_of(*this);
  state.context.check_rank("a fence on", rank);
  guarded(state, [&] { state.rma_queues.fence(rank); });
}

void Team::check() const {
  guarded(*this, [&] { state_->context.monitor.check(); });
}

void Team::abort(std::string_view reason) const {
  detail::admit_thread();
  detail::Monitor& monitor = TeamAccess::state_of(*this).context.monitor;
  const Error error{ErrorCode::aborted,
                    detail::text("rank ", rank(), " aborted the team", reason.empty() ? "" : ": ", reason)};
  monitor.break_off(error, monitor.current().number + 1);
}

}  // namespace mullion
