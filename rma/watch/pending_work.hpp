#pragma once

#include <atomic>
#include <cstdint>

namespace mullion::detail {

/// Work that was started and not waited for. The process has one list of it, which every wait, every test and the
/// progress thread drive. No lock is held while a piece of work runs, so it may wait, or schedule other work.
class PendingWork {
 public:
  PendingWork() = default;
  PendingWork(const PendingWork&) = delete;
  PendingWork& operator=(const PendingWork&) = delete;
  virtual ~PendingWork() = default;

  /// Does what it can without waiting, on any thread. A failure is kept for whoever waits. False once nothing is left.
  virtual bool advance() noexcept = 0;

  /// Has advance() called until it returns false.
  void schedule() noexcept;

  /// Returns once it is called no more. A derived class's destructor must begin with this.
  void withdraw() noexcept;

  /// Advances each scheduled piece of work once, except those that another thread is running.
  static void advance_all() noexcept {
    if (any_is_listed.load(std::memory_order_relaxed)) advance_each();
  }

 private:
  struct List;
  enum class State : std::uint8_t { idle, listed, running, running_and_scheduled };

  static void advance_each() noexcept;

  static std::atomic<bool> any_is_listed;
  static List list;

  State state_ = State::idle;  // under the list's mutex, like the next
  PendingWork* next_ = nullptr;
};

}  // namespace mullion::detail
