#include "rma/watch/pending_work.hpp"

#include <mullion/detail/pending.hpp>

#include <mutex>
#include <thread>
#include <utility>

namespace mullion::detail {

// It is linked through its members, so that scheduling takes no memory and cannot fail.
struct PendingWork::List {
  void append(PendingWork& work) {
    work.state_ = State::listed;
    *std::exchange(end, &work.next_) = &work;
    ++size;
    any_is_listed.store(true, std::memory_order_relaxed);
  }

  PendingWork& unlink(PendingWork** link, State state) {
    PendingWork& work = **link;
    *link = std::exchange(work.next_, nullptr);
    if (*link == nullptr) end = link;
    work.state_ = state;
    any_is_listed.store(--size > 0, std::memory_order_relaxed);
    return work;
  }

  std::mutex mutex;
  PendingWork* first = nullptr;
  PendingWork** end = &first;
  std::size_t size = 0;
};

constinit std::atomic<bool> PendingWork::any_is_listed{false};
constinit PendingWork::List PendingWork::list;

void PendingWork::schedule() noexcept {
  const std::lock_guard lock{list.mutex};
  if (state_ == State::idle) list.append(*this);
  if (state_ == State::running) state_ = State::running_and_scheduled;
}

void PendingWork::withdraw() noexcept {
  std::unique_lock lock{list.mutex};
  for (; state_ > State::listed; lock.lock()) {
    lock.unlock();
    std::this_thread::yield();
  }
  if (state_ == State::idle) return;
  PendingWork** link = &list.first;
  while (*link != this) link = &(*link)->next_;
  list.unlink(link, State::idle);
}

void PendingWork::advance_each() noexcept {
  std::unique_lock lock{list.mutex};
  for (std::size_t turns = list.size; turns > 0 && list.size > 0; --turns) {
    PendingWork& work = list.unlink(&list.first, State::running);
    lock.unlock();
    const bool has_more = work.advance();
    lock.lock();
    if (std::exchange(work.state_, State::idle) == State::running_and_scheduled || has_more) list.append(work);
  }
}

void advance_pending_work() { PendingWork::advance_all(); }

}  // namespace mullion::detail
