#include "bindings/pmpi/teams.hpp"

#include <algorithm>

#include "lib/hash.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {
namespace {

// A team's own memory costs up to a millisecond, mostly in page faults. So much use wins that back.
constexpr std::uint64_t use_for_own_team = 100;
constexpr std::size_t bytes_worth_a_call = std::size_t{128} << 10U;

constexpr std::size_t most_own_teams = 16;  // of up to 2 MiB each
constexpr std::size_t usual_shared_teams = 16;

// Size counts only where all ranks hear from all. Elsewhere a rank that passed another size may never learn of it, and
// would then go on with another count.
std::uint64_t use_by(const Signature& call) {
  const Collective collective = call.collective;
  const bool all_hear_from_all =
      !traits_of(collective).rooted && collective != Collective::scan && collective != Collective::exscan;
  return 1 + (all_hear_from_all ? call.bytes / bytes_worth_a_call : 0);
}

// An audit and a one-sided algorithm keep state on other ranks, which a call that fails alone would leave behind.
void let_calls_fail_alone(TeamState& team) {
  if (team.context.settings.check != true && !team.is_tuned_for_window()) team.context.monitor.let_calls_fail_alone();
}

}  // namespace

const std::vector<int>& Members::in_world(const Group& world) {
  const std::lock_guard lock{mutex_};
  if (group_) ranks_ = group_->translate(world);
  group_.reset();
  return ranks_;
}

// The one-sided algorithms count messages for each pair of ranks, so their teams cannot change hands.
Teams::Teams(Team world) : world_(std::move(world)), may_share_(!this->world().is_tuned_for_window()) {
  let_calls_fail_alone(this->world());
}

TeamState& Teams::team_for_newcomer(CommunicatorState& communicator, Signature call) {
  TeamState& borrowed = borrow(communicator);
  communicator.use += use_by(call);
  if (communicator.size > 1 && communicator.use >= use_for_own_team << (2 * communicator.tries)) {
    try_for_own_team(communicator, borrowed, call.collective);
  }
  return communicator.team != nullptr ? *communicator.team : borrowed;
}

std::unique_ptr<TeamState> Teams::make_team(const CommunicatorState& communicator, std::uint64_t context_id) const {
  auto team = std::make_unique<TeamState>(world().context, communicator.members->in_world(world_group_), context_id);
  team->context.may_make_windows = false;
  let_calls_fail_alone(*team);
  return team;
}

TeamState& Teams::borrow(CommunicatorState& communicator) {
  const std::lock_guard lock{mutex_};
  if (communicator.borrowed == nullptr) {
    std::string name = name_of_communicator(communicator.handle);
    SharedTeam& shared = find_or_make_shared(communicator);
    TeamContext& context = shared.team->context;
    if (shared.holder != nullptr) {
      shared.holder->calls = context.monitor.calls();
      shared.holder->borrowed = nullptr;
    }
    shared.holder = &communicator;
    communicator.borrowed = &shared;
    context.endpoint.switch_to(communicator.id);
    context.monitor.go_on_from(communicator.calls);
    context.monitor.rename(std::move(name));
  }
  communicator.is_in_call = communicator.borrowed->is_busy = true;
  communicator.borrowed->last_use = ++uses_;
  return *communicator.borrowed->team;
}

// A free team of the same ranks is best. Once there are enough, the least recently used one changes hands, or if it has
// other ranks is replaced. One on which a call has gone wrong stays with its communicator.
SharedTeam& Teams::find_or_make_shared(const CommunicatorState& communicator) {
  const std::vector<int>& ranks = communicator.members->in_world(world_group_);
  const auto fits = [&](const SharedTeam& shared) {
    return shared.members == communicator.members || shared.members->in_world(world_group_) == ranks;
  };
  SharedTeam* oldest = nullptr;
  for (SharedTeam& shared : shared_) {
    if (shared.is_busy || !may_share_ || shared.team->context.monitor.may_have_strays()) continue;
    if (shared.holder == nullptr && fits(shared)) return shared;
    if (oldest == nullptr || shared.last_use < oldest->last_use) oldest = &shared;
  }
  if (shared_.size() < usual_shared_teams) oldest = nullptr;
  if (oldest != nullptr && fits(*oldest)) return *oldest;

  std::unique_ptr<TeamState> team = make_team(communicator, communicator.id);
  team->channels.open_light();
  if (oldest == nullptr) return shared_.emplace_back(SharedTeam{std::move(team), communicator.members});
  team->context.monitor.go_on_from(oldest->team->context.monitor.calls());  // for its holder
  oldest->team = std::move(team);
  oldest->members = communicator.members;
  return *oldest;
}

void Teams::end_call(CommunicatorState& communicator) noexcept {
  const std::lock_guard lock{mutex_};
  communicator.is_in_call = communicator.borrowed->is_busy = false;
}

// With the mutex held.
void Teams::give_back(CommunicatorState& communicator) noexcept {
  SharedTeam* const shared = std::exchange(communicator.borrowed, nullptr);
  if (shared == nullptr) return;
  communicator.is_in_call = shared->is_busy = false;
  shared->holder = nullptr;
  if (shared->team->context.monitor.may_have_strays()) {
    shared->team->channels.abandon();
    failed_shared_.splice(failed_shared_.end(), shared_,
                          std::ranges::find(shared_, shared, [](auto& each) { return &each; }));
  } else if (!may_share_) {
    shared_.remove_if([&](const SharedTeam& each) { return &each == shared; });
  }
}

// It takes a number, since a rank that passed less may have gone on to the call itself.
void Teams::try_for_own_team(CommunicatorState& communicator, TeamState& borrowed, Collective collective) {
  borrowed.context.monitor.enter({0, 0, Action::promotion, collective});
  std::list<std::unique_ptr<TeamState>> made;
  ++communicator.tries;
  try {
    std::unique_lock lock{mutex_};
    const bool has_room = own_.size() < most_own_teams;
    lock.unlock();
    if (has_room) made.push_back(make_team(communicator, ~communicator.id));
  } catch (const std::bad_alloc&) {  // The borrowed team serves on.
  }
  if (!on_all_ranks(borrowed.context, !made.empty())) return;

  TeamState& team = *made.front();
  {
    const std::lock_guard lock{mutex_};
    own_.splice(own_.end(), made);
    give_back(communicator);
    communicator.team = &team;
  }
  try {
    team.context.monitor.rename(name_of_communicator(communicator.handle));
    team.channels.open();
  } catch (...) {
    throw team.context.monitor.break_off_for_exception(0);
  }
}

// The call counts, and takes its numbers, as it does on the ranks whose call was good.
void Teams::refuse(CommunicatorState& communicator, Collective collective, int root) {
  Monitor& monitor = team_for(communicator, {0, root, Action::collective, collective}).context.monitor;
  if (collective == Collective::gatherv) monitor.refuse(Collective::gather, root);
  if (collective == Collective::scatterv) monitor.refuse(Collective::scatter, root);
  monitor.refuse(collective, root);
}

bool Teams::has_only_heard_of_a_failure(const CommunicatorState& communicator) noexcept {
  const std::lock_guard lock{mutex_};
  const TeamState* const team =
      communicator.borrowed != nullptr ? communicator.borrowed->team.get() : communicator.team;
  return team != nullptr && team->context.monitor.has_adopted_cause();
}

void Teams::forget(CommunicatorState& communicator) noexcept {
  TaggedTransport& transport = world().context.endpoint.transport();
  transport.close_context(communicator.id);
  std::list<std::unique_ptr<TeamState>> ended;  // destroyed without the mutex
  const std::lock_guard lock{mutex_};
  give_back(communicator);
  if (communicator.team == nullptr) return;
  transport.close_context(communicator.team->context.id());
  communicator.team->channels.abandon();
  auto& destination = communicator.team->context.monitor.may_have_strays() ? failed_ : ended;
  destination.splice(destination.end(), own_,
                     std::ranges::find(own_, communicator.team, [](auto& each) { return each.get(); }));
}

}  // namespace mullion::detail
