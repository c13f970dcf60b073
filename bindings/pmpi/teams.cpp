#include "bindings/pmpi/teams.hpp"

#include <algorithm>
#include <numeric>

#include "lib/hash.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {
namespace {

// A team's own memory costs about 0.1 ms in system calls and page faults. About so many calls save as much.
constexpr std::uint64_t use_for_own_team = 100;
constexpr std::size_t bytes_worth_a_call = std::size_t{128} << 10U;

constexpr std::size_t most_own_teams = 16;  // of up to 2 MiB each, and as many again for persistent calls
constexpr std::size_t usual_pool_size = 16;
constexpr std::size_t most_idle_pooled = 64;  // Deferred calls may keep any number busy.

void take_from_holder(PooledTeam& pooled) {
  if (pooled.holder == nullptr) return;
  pooled.holder->calls = pooled.team->context.monitor.calls();
  pooled.holder->borrowed = nullptr;
}

// Counts a call. The answer is the same on all ranks.
bool is_due_for_own_team(CommunicatorState& communicator) {
  return ++communicator.use >= use_for_own_team << (2 * communicator.tries) && communicator.size > 1;
}

std::string name_of(const CommunicatorState& communicator) {
  return communicator.handle != MPI_COMM_NULL ? name_of_communicator(communicator.handle) : "";
}

}  // namespace

// The one-sided algorithms count messages for each pair of ranks, so their teams cannot change hands.
Teams::Teams(Team world, bool lends) : world_(std::move(world)), may_lend_on_(!this->world().is_tuned_for_window()) {
  TeamState& team = this->world();
  std::vector<int> ranks(at(team.context.size()));
  std::iota(ranks.begin(), ranks.end(), 0);
  if (lends) team.context.endpoint.transport().lend(for_messages_.emplace(team.one_sided_heap, ranks));
  prepare(team, ranks);
}

// An audit, a one-sided algorithm and a buffer on loan keep state on other ranks, which a call that fails alone would
// leave behind.
void Teams::prepare(TeamState& team, std::span<const int> world_ranks) const {
  if (for_messages_) {
    std::vector<int> near;
    for (const int rank : team.context.shape.node_ranks(team.context.rank())) near.push_back(world_ranks[at(rank)]);
    team.channels.lend({world().one_sided_heap, std::move(near)});
  } else if (team.context.settings.check != true && !team.is_tuned_for_window()) {
    team.context.monitor.let_calls_fail_alone();
  }
}

TeamState& Teams::borrow_or_promote(CommunicatorState& communicator, Collective collective) {
  TeamState& team = team_after_promotion(communicator);
  if (communicator.team == nullptr && is_due_for_own_team(communicator))
    try_for_own_team(communicator, team, collective);
  return communicator.team != nullptr ? *communicator.team : team;
}

TeamState& Teams::team_after_promotion(CommunicatorState& communicator) {
  if (communicator.promotion) wait_for_any([&] { return communicator.promotion->outcome() != nullptr; });
  return team_at_once(communicator);
}

// An earlier promotion has ended on some ranks and not on others, so only the first try can be made without waiting.
void Teams::promote_if_due(CommunicatorState& communicator, const Signature& signature) {
  if (communicator.tries > 0) return;
  credit_size(communicator, signature.collective, signature.bytes);
  if (!is_due_for_own_team(communicator)) return;
  ++communicator.tries;
  TeamState& borrowed = *communicator.borrowed->team;
  TeamState* const candidate = add_candidate(communicator);
  try {
    communicator.promotion = std::make_shared<Promotion>(borrowed, candidate);
  } catch (...) {
    end_candidacy(communicator, candidate, false);
    throw borrowed.context.monitor.break_off_later_calls();
  }
  const std::lock_guard lock{mutex_};
  ++communicator.borrowed->users;
}

void Teams::end_promotion(CommunicatorState& communicator) noexcept {
  const std::shared_ptr<Promotion> promotion = std::move(communicator.promotion);
  promotion->abandon();
  PooledTeam& loan = *communicator.borrowed;
  end_candidacy(communicator, promotion->candidate(), promotion->outcome() == promotion->candidate());
  end_loan(loan);
}

void Teams::settle(CommunicatorState& sequence, Collective collective) {
  if (sequence.size > 1) try_for_own_team(sequence, borrow(sequence), collective);
}

// Only where all ranks hear from all does a call's success show that all have passed this size.
void Teams::credit_size(CommunicatorState& communicator, Collective collective, std::size_t bytes) {
  if (traits_of(collective).rooted || collective == Collective::scan || collective == Collective::exscan) return;
  communicator.use += bytes / bytes_worth_a_call;
}

std::unique_ptr<TeamState> Teams::make_team(const CommunicatorState& communicator, std::uint64_t context_id) const {
  const auto& world_ranks = communicator.members->in_world(world_group_);
  auto team = std::make_unique<TeamState>(world().context, world_ranks, context_id);
  team->context.may_make_windows = false;
  prepare(*team, world_ranks);
  return team;
}

TeamState& Teams::borrow(CommunicatorState& communicator) {
  const std::lock_guard lock{mutex_};
  if (communicator.borrowed == nullptr) {
    std::string name = name_of(communicator);
    PooledTeam& pooled = find_or_make_pooled(communicator);
    TeamContext& context = pooled.team->context;
    take_from_holder(pooled);
    pooled.holder = &communicator;
    communicator.borrowed = &pooled;
    context.endpoint.switch_to(communicator.id);
    context.monitor.go_on_from(communicator.calls);
    context.monitor.rename(std::move(name));
  }
  if (!std::exchange(communicator.is_in_call, true)) ++communicator.borrowed->users;
  communicator.borrowed->last_use = ++uses_;
  return *communicator.borrowed->team;
}

// A free team of the same ranks is best. Once there are enough, the least recently used one changes hands, or if it has
// other ranks is replaced. One on which a call has gone wrong stays with its communicator.
PooledTeam& Teams::find_or_make_pooled(const CommunicatorState& communicator) {
  const std::vector<int>& ranks = communicator.members->in_world(world_group_);
  const auto fits = [&](const PooledTeam& pooled) {
    return pooled.members == communicator.members || pooled.members->in_world(world_group_) == ranks;
  };
  PooledTeam* oldest = nullptr;
  for (PooledTeam& pooled : pool_) {
    if (pooled.users > 0 || !may_lend_on_ || pooled.team->context.monitor.may_have_left_overs()) continue;
    if (pooled.holder == nullptr && fits(pooled)) return pooled;
    if (oldest == nullptr || pooled.last_use < oldest->last_use) oldest = &pooled;
  }
  if (pool_.size() < usual_pool_size) oldest = nullptr;
  if (oldest != nullptr && fits(*oldest)) return *oldest;

  std::unique_ptr<TeamState> team = make_team(communicator, communicator.id);
  team->channels.open_for_messages();
  if (oldest == nullptr) return pool_.emplace_back(PooledTeam{std::move(team), communicator.members});
  team->context.monitor.go_on_from(oldest->team->context.monitor.calls());  // for its holder
  oldest->team = std::move(team);
  oldest->members = communicator.members;
  return *oldest;
}

void Teams::end_call(CommunicatorState& communicator) noexcept {
  const std::lock_guard lock{mutex_};
  communicator.is_in_call = false;
  --communicator.borrowed->users;
}

void Teams::end_loan(PooledTeam& loan) noexcept {
  std::list<PooledTeam> ended;  // destroyed without the mutex
  const std::lock_guard lock{mutex_};
  if (--loan.users > 0 || pool_.size() <= most_idle_pooled || loan.team->context.monitor.may_have_left_overs()) return;
  take_from_holder(loan);
  ended.splice(ended.end(), pool_, std::ranges::find(pool_, &loan, [](auto& each) { return &each; }));
}

// With the mutex held.
void Teams::give_back(CommunicatorState& communicator) noexcept {
  PooledTeam* const pooled = std::exchange(communicator.borrowed, nullptr);
  if (pooled == nullptr) return;
  if (std::exchange(communicator.is_in_call, false)) --pooled->users;
  pooled->holder = nullptr;
  if (pooled->team->context.monitor.may_have_left_overs()) {
    pooled->team->channels.abandon();
    failed_pooled_.splice(failed_pooled_.end(), pool_,
                          std::ranges::find(pool_, pooled, [](auto& each) { return &each; }));
  } else if (!may_lend_on_) {
    pool_.remove_if([&](const PooledTeam& each) { return &each == pooled; });
  }
}

// A team without channels, which is counted among the own ones. Null if there is no room.
TeamState* Teams::add_candidate(const CommunicatorState& communicator) noexcept {
  try {
    std::string name = name_of(communicator);
    const std::lock_guard lock{mutex_};
    if ((communicator.is_persistent_call ? persistent_teams_ : own_.size() - persistent_teams_) >= most_own_teams)
      return nullptr;
    TeamState& team = *own_.emplace_back(make_team(communicator, ~communicator.id));
    team.context.monitor.rename(std::move(name));
    if (communicator.is_persistent_call) ++persistent_teams_;
    return &team;
  } catch (const std::exception&) {  // The borrowed team serves on.
    return nullptr;
  }
}

void Teams::end_candidacy(CommunicatorState& communicator, TeamState* candidate, bool has_won) noexcept {
  std::list<std::unique_ptr<TeamState>> ended;  // destroyed without the mutex
  const std::lock_guard lock{mutex_};
  if (has_won) {
    give_back(communicator);
    communicator.team = candidate;
  } else if (candidate != nullptr) {
    if (communicator.is_persistent_call) --persistent_teams_;
    ended.splice(ended.end(), own_, std::ranges::find(own_, candidate, [](auto& each) { return each.get(); }));
  }
}

// The attempt takes a call number. That way a rank whose calls have differed, and which makes no attempt, is found out.
void Teams::try_for_own_team(CommunicatorState& communicator, TeamState& borrowed, Collective collective) {
  Engine::of(borrowed).let_go_of_all(Departure::orderly);  // Deferred calls end on the team where they began.
  borrowed.context.monitor.enter({0, 0, Action::promotion, collective});
  ++communicator.tries;
  TeamState* const candidate = add_candidate(communicator);
  try {
    end_candidacy(communicator, candidate, on_all_ranks(borrowed.context, candidate != nullptr));
  } catch (...) {
    end_candidacy(communicator, candidate, false);
    throw;
  }
  try {
    if (communicator.team != nullptr) candidate->channels.open();
  } catch (...) {
    throw candidate->context.monitor.break_off_for_exception(0);
  }
}

// The call counts, and takes its numbers, as it does on the ranks whose call was good.
void Teams::refuse(CommunicatorState& communicator, CollectiveFunction function, int root) {
  const auto [collective, form] = function;
  if (form == MpiForm::persistent) return;  // It takes no number.
  if (form == MpiForm::nonblocking) return team_after_promotion(communicator).context.monitor.refuse(collective, root);
  Monitor& monitor = team_for(communicator, collective).context.monitor;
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
  if (communicator.promotion) end_promotion(communicator);
  transport.close_context(communicator.id);
  std::list<std::unique_ptr<TeamState>> ended;  // destroyed without the mutex
  const std::lock_guard lock{mutex_};
  give_back(communicator);
  if (communicator.team == nullptr) return;
  if (communicator.is_persistent_call) --persistent_teams_;
  transport.close_context(communicator.team->context.id());
  communicator.team->channels.abandon();
  auto& destination = communicator.team->context.monitor.may_have_left_overs() ? failed_ : ended;
  destination.splice(destination.end(), own_,
                     std::ranges::find(own_, communicator.team, [](auto& each) { return each.get(); }));
}

}  // namespace mullion::detail
