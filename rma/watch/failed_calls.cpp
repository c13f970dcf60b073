// Calls that fail alone. MPI lets a program go on after, say, a broadcast whose lengths differ, so the drop-in must
// too.
//
// A rank that only sends never learns of such an error, and may be several calls further on when another finds it. So
// nothing is agreed and nothing is reset. Each rank that cannot finish the call gives it up and says so, and the
// channels drop its messages as they come upon them.
#include "lib/text.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

// What is the same on all ranks unless the team is broken: a hash of all calls so far, or of their outlines.
std::uint64_t Monitor::order_of(const CallId& call) const {
  return calls_fail_alone_ ? call.digest - call.signature.hash() : call.digest;
}

void Monitor::fail_call(const Error& error) {
  if (!calls_fail_alone_) break_off(error, number_);
  if (is_broken()) check();
  has_adopted_cause_ = false;
  throw error;
}

bool Monitor::may_fail_alone() const noexcept {
  try {
    throw;
  } catch (const Error& error) {
    const bool is_of_arguments = error.code() == ErrorCode::mismatch || error.code() == ErrorCode::invalid_argument;
    return is_of_arguments && calls_fail_alone_ && !is_broken();
  } catch (...) {
    return false;
  }
}

void Monitor::give_up_call() {
  const std::lock_guard lock{mutex_};
  note_failure();
}

void Monitor::note_failure() {
  if (status_->has_failed(number_)) return;
  has_refused_ = true;
  status_->note_failure(number_);
  tell_remote_ranks({Notice::Kind::failed, rank_, current()}, every_rank);
}

// A rank that asks about a call which this one has finished, with other arguments, would wait for ever.
void Monitor::hear_of_call(const Notice& notice) {
  const bool has_failed = notice.kind == Notice::Kind::failed;
  if (has_failed) remote_failures_.insert(notice.rank);
  const std::optional<CallId> mine = status_->recall(notice.call.number);
  if (!mine || status_->has_failed(mine->number) || (!has_failed && mine->digest == notice.call.digest)) return;
  if (mine->number == number_) {
    dissent_ = notice;
  } else if (!has_failed) {
    tell(notice.rank, Notice::Kind::failed, *mine);
  }
}

void Monitor::throw_if_call_has_failed() {
  struct Witness {
    int rank;
    CallId call;
    bool has_failed;
  };
  const CallId mine = current();
  std::vector<Witness> witnesses;
  if (dissent_ && dissent_->call.number == mine.number) {
    witnesses.push_back({dissent_->rank, dissent_->call, dissent_->kind == Notice::Kind::failed});
  }
  for (const auto& [rank, status] : neighbours_) {
    const std::optional<CallId> theirs = status->recall(mine.number);
    const bool has_failed = status->has_failed(mine.number);
    if (theirs && (has_failed || theirs->digest != mine.digest)) witnesses.push_back({rank, *theirs, has_failed});
  }
  if (witnesses.empty()) return;

  has_adopted_cause_ = std::ranges::any_of(witnesses, &Witness::has_failed);
  for (const auto& [rank, theirs, has_failed] : witnesses) {
    if (theirs.digest != mine.digest) throw Error{ErrorCode::mismatch, describe_mismatch(rank_, mine, rank, theirs)};
  }
  fail(ErrorCode::mismatch, mine, ": it has failed on rank ", witnesses.front().rank, ", so rank ", rank_,
       " cannot finish it");
}

}  // namespace mullion::detail
