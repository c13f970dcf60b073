#include "rma/watch/monitor.hpp"

#include <thread>

#include "lib/settings/settings.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

using namespace std::chrono_literals;

// Whom a rank tells of what is routine. If all told all, a large team's end would cost a million messages. The others
// learn when their wait asks.
constexpr int nearest_ranks = 64;

constexpr auto wait_for_diagnosis = 1s;

}  // namespace

Monitor::Monitor(int rank, Patience patience)
    : patience_(patience), rank_(rank), private_status_(std::make_unique<Status>()) {
  status_ = private_status_.get();
}

void Monitor::use_node_memory(Status& own, std::vector<Neighbour> neighbours) {
  status_ = &own;
  neighbours_ = std::move(neighbours);
}

void Monitor::use_sentinel(Sentinel& sentinel, const std::atomic<std::uint32_t>& alarm) {
  const std::lock_guard lock{mutex_};
  sentinel_ = &sentinel;
  alarm_ = &alarm;
}

void Monitor::refuse(Collective collective, int root) {
  enter(calls_fail_alone_ ? Signature{0, root, Action::refusal, collective} : Signature{.action = Action::refusal});
  const std::lock_guard lock{mutex_};
  if (calls_fail_alone_) return note_failure();
  has_refused_ = true;
  tell_remote_ranks({Notice::Kind::in_call, rank_, current()}, nearest_ranks);
}

void Monitor::inspect(int awaited, std::chrono::nanoseconds waited, Timeout timeout) {
  const std::lock_guard lock{mutex_};
  const std::uint64_t number = status_->entered();
  survey(number);
  note_waiting(waited);
  inspect_stalled_call(awaited, waited, timeout);
  if (status_->is_broken()) throw_cause();
  if (calls_fail_alone_) throw_if_call_has_failed();
  if (waited <= wait_before_asking() || awaited == any_rank) return;

  if (status_of(awaited) == nullptr && std::exchange(last_call_told_, number) != number) {
    tell(awaited, Notice::Kind::in_call, current());
  }
  const CallId call = recall(status_->reached());
  if (call.signature.collective == Collective::alltoallv && waited > 5 * wait_for_diagnosis && has_long_left(awaited)) {
    publish({Error{ErrorCode::mismatch, text(call, ": rank ", rank_, " and rank ", awaited,
                                             " disagree on whether a count is 0, and the latter has left the team")},
             call.number});
    throw_cause();
  }
}

// A question that finds no reader is left over, which only a team that ends can tidy up.
std::chrono::nanoseconds Monitor::wait_before_asking() const {
  return handshake_ == Handshake::none && patience_.timeout == 0ns ? 2s : 100ms;
}

// What a rank sent before it left may arrive after the news of that, so the news counts only once it is stale.
bool Monitor::has_long_left(int peer) {
  if (!departures().contains(peer)) return false;
  const Moment now = Moment::clock::now();
  return now - seen_gone_.try_emplace(peer, now).first->second > wait_for_diagnosis;
}

void Monitor::look_for_the_dead() {
  constexpr auto between_looks = 250ms;
  const Moment now = Moment::clock::now();
  if (now < next_look_for_the_dead_ || postbox_ == nullptr) return;
  next_look_for_the_dead_ = now + between_looks;
  const std::optional<int> dead = is_beyond_repair() ? std::nullopt : directory_.find_dead();
  if (!dead) return;
  Cause cause{Error{ErrorCode::aborted, text("rank ", *dead, " has died, as rank ", rank_, " found; it was ",
                                             directory_.whereabouts(*dead))},
              0};
  cause.is_beyond_repair = true;
  publish(cause);
}

void Monitor::inspect_wait_for_signal(std::chrono::nanoseconds waited) {
  check_signallers();
  const std::lock_guard lock{mutex_};
  note_waiting(waited);
  inspect_other_stall("for a signal or a lock", waited);
  if (patience_.timeout > 0ns && waited > patience_.timeout) {
    publish({Error{ErrorCode::timeout, text("rank ", rank_, " waited ", duration_text(patience_.timeout),
                                            " (MULLION_TIMEOUT) for a signal or a lock")},
             status_->entered() + 1});
  }
  if (status_->is_broken()) throw_cause();
  const std::map<int, Departure> gone = departures();
  if (!gone.empty() && std::ssize(gone) == postbox_->size() - 1 && !mpi_allows_threads()) {
    fail(ErrorCode::aborted, "rank ", rank_, " waits for a signal or a lock, but all other ranks have left the team");
  }
}

void Monitor::inspect_wait_for_mail(std::string_view what, int peer, std::chrono::nanoseconds waited, Timeout timeout) {
  if (waited < 200us) return;
  const std::lock_guard lock{mutex_};
  survey(every_call);
  const auto give_up = [&](ErrorCode code, const auto&... why) {
    publish({Error{code, text("rank ", rank_, " waited to ", what, " rank ", peer, why...)}, status_->entered() + 1});
  };
  if (timeout == Timeout::heeded && patience_.timeout > 0ns && waited > patience_.timeout) {
    give_up(ErrorCode::timeout, " for ", duration_text(patience_.timeout), " (MULLION_TIMEOUT)");
  }
  note_waiting(waited);
  if (timeout == Timeout::heeded && waited > patience_.stall_warning) {
    inspect_other_stall(text("to ", what, " rank ", peer), waited);
  }
  if (waited > wait_before_asking()) {
    // A call that never comes keeps the question open until the peer has left.
    if (peer != rank_ && status_of(peer) == nullptr && asked_to_say_goodbye_.insert(peer).second) {
      tell(peer, Notice::Kind::in_call, {every_call, 0, {}});
    }
    if (has_long_left(peer)) give_up(ErrorCode::aborted, ", which has left the team");
  }
  if (status_->is_broken()) throw_cause();
}

void Monitor::check_signallers() {
  const std::lock_guard lock{mutex_};
  survey(every_call);
  look_for_the_dead();
  for (const auto& [peer, departure] : departures()) {
    if (departure != Departure::by_exception || status_->is_broken()) continue;
    publish(
        {Error{ErrorCode::aborted, text("rank ", rank_, " waits for a signal or a lock, but an exception took rank ",
                                        peer, " out of the team")},
         status_->entered() + 1});
  }
  if (status_->is_broken()) throw_cause();
}

// Of the ranks that are known to have left.
std::map<int, Departure> Monitor::departures() const {
  std::map<int, Departure> gone;
  for (const auto& [rank, status] : neighbours_) {
    if (status->has_left()) gone.emplace(rank, status->departure());
  }
  for (const auto& [number, notice] : heard_) {
    if (notice.departure != Departure::none) gone.emplace(notice.rank, notice.departure);
  }
  return gone;
}

void Monitor::check() {
  const std::lock_guard lock{mutex_};
  survey(every_call);
  look_for_the_dead();
  if (status_->is_broken()) throw_cause();
}

void Monitor::diverged(const CallId& mine, int peer, const std::optional<CallId>& theirs) {
  const std::lock_guard lock{mutex_};
  survey(mine.number);
  if (theirs) compare(peer, *theirs);
  if (calls_fail_alone_ && !status_->is_broken() && !has_told_history_ && theirs) {
    has_adopted_cause_ = false;
    throw_if_call_has_failed();
    throw Error{ErrorCode::mismatch, describe_mismatch(rank_, mine, peer, *theirs)};
  }
  const auto deadline = std::chrono::steady_clock::now() + wait_for_diagnosis;
  while (has_told_history_ && !status_->is_broken() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    survey(every_call);
  }
  publish({Error{ErrorCode::mismatch, describe_mismatch(rank_, mine, peer, theirs.value_or(mine))}, mine.number});
  throw_cause();
}

void Monitor::break_off(const Error& error, std::uint64_t first_lost_call) noexcept {
  const std::lock_guard lock{mutex_};
  try {
    publish({error, first_lost_call});
  } catch (...) {  // MPI has failed too. The status is set, which is all that can be done.
  }
}

Error Monitor::break_off_for_exception(std::uint64_t first_lost_call) noexcept {
  Error error = [&] {
    try {
      throw;
    } catch (const Error& ours) {
      return ours;
    } catch (const std::bad_alloc&) {
      return lack_of_memory(rank_);
    } catch (const std::exception& other) {
      return Error{ErrorCode::aborted, text("an exception on rank ", rank_, " broke the team: ", other.what())};
    } catch (...) {
      return Error{ErrorCode::aborted, text("an exception on rank ", rank_, " broke the team")};
    }
  }();
  break_off(error, first_lost_call);
  return error;
}

void Monitor::leave() noexcept {
  const std::lock_guard lock{mutex_};
  if (status_->has_left()) return;
  status_->leave(departure_now());
  try {
    if (!status_->is_broken()) {
      tell_remote_ranks({Notice::Kind::left, rank_, current()},
                        status_->departure() == Departure::by_exception ? every_rank : nearest_ranks);
    }
  } catch (...) {  // Peers that wait will ask.
  }
}

bool Monitor::wind_down() {
  const std::lock_guard lock{mutex_};
  survey(status_->entered());
  look_for_the_dead();
  for (auto entry = heard_.begin(); entry != heard_.end(); entry = heard_.erase(entry)) {
    if (entry->second.kind == Notice::Kind::in_call && !status_->is_broken()) {
      tell(entry->second.rank, Notice::Kind::left, current());
    }
  }
  return outbox_.empty();
}

void Monitor::close(const Error& error) {
  const std::lock_guard lock{mutex_};
  postbox_ = nullptr;
  sentinel_ = nullptr;
  alarm_ = &no_alarm;
  neighbours_.clear();
  private_status_->leave(Departure::orderly);
  private_status_->break_off({error, 0});
  status_ = private_status_.get();
}

void Monitor::throw_cause() {
  has_thrown_ = true;
  throw status_->cause().error();
}

const Status* Monitor::status_of(int rank) const {
  const auto found = std::ranges::lower_bound(neighbours_, rank, {}, &Neighbour::rank);
  return found != neighbours_.end() && found->rank == rank ? found->status : nullptr;
}

void Monitor::tell(int peer, Notice::Kind kind, const CallId& call) { tell(peer, {kind, rank_, call}); }

void Monitor::tell(int peer, Notice notice) {
  if (postbox_ == nullptr) return;
  if (notice.kind == Notice::Kind::broken) notice.cause = status_->cause();
  notice.departure = status_->departure();
  notice.identity = identity_;
  outbox_.send(*postbox_, peer, Topic::notice, bytes_in(notice), handshake_);
}

void Monitor::tell_remote_ranks(const Notice& notice, int most) {
  if (postbox_ == nullptr) return;
  for (int hops = 1; hops < postbox_->size() && most > 0; ++hops) {
    const int peer = (rank_ + hops) % postbox_->size();
    if (status_of(peer) != nullptr) continue;
    tell(peer, notice);
    --most;
  }
  outbox_.empty();
}

void Monitor::read_notices() {
  if (postbox_ == nullptr) return;
  Notice notice;
  while (postbox_->try_receive(Topic::notice, writable_bytes_in(notice))) {
    if (notice.identity != identity_) continue;
    if (notice.kind == Notice::Kind::roll_call) {
      hear_roll_call(notice);
    } else if (notice.kind == Notice::Kind::answer) {
      hear_answer(notice);
    } else {
      heard_.emplace(notice.kind == Notice::Kind::broken ? 0 : notice.call.number, notice);
    }
  }
  outbox_.empty();
}

void Monitor::publish(Cause cause) {
  if (status_->is_broken() && status_->cause().first_lost_call <= cause.first_lost_call && !cause.is_beyond_repair)
    return;
  cause.has_no_catcher = status_->has_left();
  status_->break_off(cause);
  if (sentinel_ != nullptr) sentinel_->stop();
  tell_remote_ranks({Notice::Kind::broken, rank_, current()}, every_rank);
}

// The rank that broke the team has done its share of the earlier calls, so those are left to complete.
void Monitor::adopt(const Cause& cause, std::uint64_t horizon) {
  if ((status_->is_broken() && !cause.is_beyond_repair) || cause.first_lost_call > horizon) return;
  has_adopted_cause_ = !cause.has_no_catcher;
  status_->break_off(cause);
  if (sentinel_ != nullptr) sentinel_->stop();
}

void Monitor::compare(int peer, const Status& theirs) {
  std::optional<CallId> earliest;
  for (std::uint64_t number = std::min(status_->entered(), theirs.entered());; --number) {
    const std::optional<CallId> mine = status_->recall(number);
    const std::optional<CallId> other = theirs.recall(number);
    if (!mine || !other || order_of(*mine) == order_of(*other)) break;
    earliest = other;
  }
  if (earliest) compare(peer, *earliest);
}

void Monitor::compare(int peer, const CallId& theirs) {
  const std::optional<CallId> mine = status_->recall(theirs.number);
  if (!mine || order_of(*mine) == order_of(theirs) || status_->is_broken()) return;
  if (mine->signature == theirs.signature && status_of(peer) == nullptr && postbox_ != nullptr &&
      !std::exchange(has_told_history_, true)) {
    // They differed earlier. Given this rank's calls, oldest first, the peer can say where.
    for (std::uint64_t back = std::min(theirs.number, Status::calls_kept); back > 0; --back) {
      if (const auto call = status_->recall(theirs.number + 1 - back)) tell(peer, Notice::Kind::in_call, *call);
    }
    return;
  }
  publish({Error{ErrorCode::mismatch, describe_mismatch(rank_, *mine, peer, theirs)}, mine->number});
}

void Monitor::notice_departure(int peer, std::uint64_t last_call, Departure how) {
  const CallId mine = current();
  if (mine.number <= last_call || status_->is_broken()) return;
  const std::string when = last_call == 0 ? "before its first call" : text("after call #", last_call);
  publish({Error{ErrorCode::aborted,
                 text(mine, ": rank ", peer, " left the team ", when, ", so rank ", rank_, " would wait for ever",
                      how == Departure::by_exception ? text(". An exception took rank ", peer, " out") : "")},
           last_call + 1});
}

// Breaks this rank's team for anything that dooms a call up to `horizon`. A peer's own account comes first.
void Monitor::survey(std::uint64_t horizon) {
  read_notices();
  for (const auto& [rank, status] : neighbours_) {
    if (status->is_broken()) adopt(status->cause(), horizon);
  }
  for (auto entry = heard_.begin(); entry != heard_.end() && entry->first <= status_->entered();) {
    const Notice& notice = entry->second;
    if (notice.kind == Notice::Kind::broken) adopt(notice.cause, horizon);
    if (notice.kind != Notice::Kind::broken) compare(notice.rank, notice.call);
    if (notice.kind == Notice::Kind::left) notice_departure(notice.rank, notice.call.number, notice.departure);
    const bool is_of_a_call = notice.kind == Notice::Kind::in_call || notice.kind == Notice::Kind::failed;
    if (is_of_a_call && calls_fail_alone_) hear_of_call(notice);
    entry = is_of_a_call ? heard_.erase(entry) : std::next(entry);
  }
  for (const auto& [rank, status] : neighbours_) {
    compare(rank, *status);
    if (status->has_left() && !status->is_broken()) notice_departure(rank, status->entered(), status->departure());
  }
  if (is_alarmed() && !status_->is_broken()) publish(with_absentees(sentinel_->cause()));
}

}  // namespace mullion::detail
