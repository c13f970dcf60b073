#include "rma/epochs/epochs.hpp"

#include <algorithm>

namespace mullion::detail {

Epochs::Epochs(std::byte* shared, int rank, int ranks, Monitor& monitor)
    : targets_(reinterpret_cast<Target*>(shared)),
      posts_(reinterpret_cast<std::atomic<bool>*>(targets_ + ranks + 1)),
      monitor_(monitor),
      rank_(rank),
      ranks_(ranks),
      access_(at(ranks)) {}

bool Epochs::holds_lock() const {
  return has_locked_all() || std::ranges::any_of(access_, [](Access access) { return access >= Access::shared; });
}

void Epochs::check_no_access() const {
  if (started_) WindowMistake::raise(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_start is still open");
  if (holds_lock()) WindowMistake::raise(MPI_ERR_RMA_SYNC, "this rank still holds a lock on the window");
}

void Epochs::check_closed() const {
  check_no_access();
  if (is_exposed_) WindowMistake::raise(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open");
}

void Epochs::fence(bool begins_epoch) {
  check_closed();
  meet();
  access_to_all_.store(begins_epoch ? Access::started : Access::none, std::memory_order_relaxed);
}

void Epochs::meet() {
  std::atomic<std::uint64_t>& arrivals = targets_[ranks_].arrivals;
  arrivals_due_ += at(ranks_);
  if (++arrivals < arrivals_due_) wait_until(monitor_, any_signaller, [&] { return arrivals >= arrivals_due_; });
}

void Epochs::start(std::vector<int> targets) {
  check_no_access();
  access_to_all_.store(Access::none, std::memory_order_relaxed);
  for (const int target : targets) set_access_to(target, Access::awaits_post);
  started_ = std::move(targets);
}

// A target posts again only after this rank has completed, so one flag for each pair will do.
bool Epochs::admit(int target) {
  if (access_to(target) != Access::awaits_post) return is_open_to(target);
  wait_until(monitor_, any_signaller, [&] { return post_for(rank_, target).load(); });
  set_access_to(target, Access::started);
  return true;
}

void Epochs::complete() {
  if (!started_) WindowMistake::raise(MPI_ERR_RMA_SYNC, "there was no MPI_Win_start");
  const auto complete_if_posted = [&](int target) {
    if (!post_for(rank_, target)) return false;
    post_for(rank_, target).store(false, std::memory_order_relaxed);
    set_access_to(target, Access::none);
    ++targets_[target].arrivals;
    return true;
  };
  // In any order, since one target may post only once another's wait has ended.
  wait_until(monitor_, any_signaller, [&] { return std::erase_if(*started_, complete_if_posted), started_->empty(); });
  started_.reset();
}

void Epochs::post(std::span<const int> origins) {
  if (is_exposed_) WindowMistake::raise(MPI_ERR_RMA_SYNC, "the epoch of the last MPI_Win_post is still open");
  is_exposed_ = true;
  completions_due_ += origins.size();
  for (const int origin : origins)
    post_for(origin, rank_).store(true, std::memory_order_release);  // pairs with the loads of it
}

bool Epochs::test() {
  if (!is_exposed_) WindowMistake::raise(MPI_ERR_RMA_SYNC, "there was no MPI_Win_post");
  is_exposed_ = targets_[rank_].arrivals < completions_due_;
  return !is_exposed_;
}

void Epochs::wait() {
  wait_until(monitor_, any_signaller, [&] { return test(); });
}

void Epochs::lock(int target, LockType type, Check check) {
  if (started_) check_no_access();
  if (holds_lock(target)) WindowMistake::raise(MPI_ERR_RMA_SYNC, "this rank already holds a lock on rank ", target);
  if (check == Check::needed) targets_[target].lock.lock(type, monitor_);
  access_to_all_.store(Access::none, std::memory_order_relaxed);
  set_access_to(target, check == Check::needless   ? Access::unchecked
                        : type == LockType::shared ? Access::shared
                                                   : Access::exclusive);
}

void Epochs::unlock(int target) {
  const Access access = access_to(target);
  if (access < Access::shared)
    WindowMistake::raise(MPI_ERR_RMA_SYNC, "this rank has not locked rank ", target, " by MPI_Win_lock");
  set_access_to(target, Access::none);
  if (access == Access::unchecked) return flush();
  targets_[target].lock.unlock(access == Access::shared ? LockType::shared : LockType::exclusive);
  note_poll();
}

// It holds none while it waits, since the holder of one may want another.
void Epochs::lock_all(Check check) {
  check_no_access();
  const auto lock_at = [&](int place) -> SharedLock& { return targets_[place % ranks_].lock; };
  for (int first = 0; check == Check::needed;) {
    lock_at(first).lock(LockType::shared, monitor_);
    int end = first + 1;
    while (end < first + ranks_ && lock_at(end).try_lock(LockType::shared)) ++end;
    if (end == first + ranks_) break;
    for (int place = first; place < end; ++place) lock_at(place).unlock(LockType::shared);
    first = end % ranks_;
  }
  access_to_all_.store(check == Check::needed ? Access::shared : Access::unchecked, std::memory_order_relaxed);
}

void Epochs::unlock_all() {
  if (!has_locked_all()) WindowMistake::raise(MPI_ERR_RMA_SYNC, "there was no MPI_Win_lock_all");
  if (access_to_all_.exchange(Access::none) == Access::shared) {
    for (Target& target : std::span{targets_, at(ranks_)}) target.lock.unlock(LockType::shared);
  }
  flush();
}

void Epochs::close() {
  if (has_locked_all()) unlock_all();
  for (int target = 0; target < ranks_; ++target) {
    if (holds_lock(target)) unlock(target);
  }
  meet();
}

}  // namespace mullion::detail
