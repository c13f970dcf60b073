#include "rma/watch/pending_work.hpp"

#include <mullion/detail/pending.hpp>

#include <mutex>
#include <thread>
#include <utility>

#include "lib/system/doorbell.hpp"

namespace mullion::detail {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local bool has_moved = false;

}  // namespace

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
  std::size_t background_work_running = 0;  // and so not listed
  bool has_background_news = false;         // since the last advance_neglected()
  Doorbell* bell = nullptr;
};

constinit std::atomic<bool> PendingWork::any_is_listed{false};
constinit PendingWork::List PendingWork::list;

void PendingWork::schedule() noexcept {
  const std::lock_guard lock{list.mutex};
  if (state_ == State::idle) list.append(*this);
  if (state_ == State::running) state_ = State::running_and_scheduled;
  is_fresh_ = true;
  if (!is_for_background_.load(std::memory_order_relaxed) || std::exchange(list.has_background_news, true)) return;
  if (list.bell != nullptr) list.bell->ring();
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

template <class Choose>
void PendingWork::advance_chosen(Choose choose) noexcept {
  std::unique_lock lock{list.mutex};
  for (std::size_t turns = list.size; turns > 0 && list.size > 0; --turns) {
    PendingWork& work = list.unlink(&list.first, State::running);
    bool has_more = true;
    if (choose(work)) {
      const std::size_t in_background = work.is_for_background_.load(std::memory_order_relaxed) ? 1 : 0;
      list.background_work_running += in_background;
      lock.unlock();
      has_more = work.advance();
      lock.lock();
      list.background_work_running -= in_background;
    }
    if (std::exchange(work.state_, State::idle) == State::running_and_scheduled || has_more) list.append(work);
  }
}

void PendingWork::advance_each() noexcept {
  advance_chosen([](const PendingWork& /*any*/) { return true; });
}

void PendingWork::note_progress() noexcept { has_moved = true; }

PendingWork::Background PendingWork::advance_neglected() noexcept {
  has_moved = false;
  advance_chosen([](PendingWork& work) {
    return work.is_for_background_.load(std::memory_order_relaxed) && !std::exchange(work.is_fresh_, false);
  });
  const std::lock_guard lock{list.mutex};
  bool is_needed = std::exchange(list.has_background_news, false) || list.background_work_running > 0;
  for (const PendingWork* work = list.first; work != nullptr; work = work->next_) is_needed |= work->is_for_background_;
  return has_moved ? Background::moved : is_needed ? Background::waiting : Background::idle;
}

void PendingWork::announce_background_work(Doorbell* bell) noexcept {
  const std::lock_guard lock{list.mutex};
  list.bell = bell;
}

bool PendingWork::has_background_news() noexcept {
  const std::lock_guard lock{list.mutex};
  return list.has_background_news;
}

void advance_pending_work() { PendingWork::advance_all(); }

}  // namespace mullion::detail
