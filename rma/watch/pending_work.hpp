#pragma once

#include <atomic>
#include <cstdint>

namespace mullion::detail {

class Doorbell;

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

  /// Promises that advance() needs neither MPI nor a function of the program's.
  void allow_in_background() noexcept { is_for_background_.store(true, std::memory_order_relaxed); }

  /// For advance() to call when something has moved.
  static void note_progress() noexcept;

  enum class Background : std::uint8_t { idle, waiting, moved };

  /// Advances the work that is allowed in the background, unless it was scheduled since the last call. So work that
  /// the program soon waits for is left to the program's thread.
  static Background advance_neglected() noexcept;

  /// Has `bell` rung when such work is scheduled. It may be null.
  static void announce_background_work(Doorbell* bell) noexcept;

  /// Whether some has been scheduled since the last advance_neglected().
  static bool has_background_news() noexcept;

 private:
  struct List;
  enum class State : std::uint8_t { idle, listed, running, running_and_scheduled };

  static void advance_each() noexcept;
  template <class Choose>
  static void advance_chosen(Choose choose) noexcept;

  static std::atomic<bool> any_is_listed;
  static List list;

  std::atomic<bool> is_for_background_{false};
  State state_ = State::idle;  // under the list's mutex, like all below
  bool is_fresh_ = false;      // scheduled since the last advance_neglected()
  PendingWork* next_ = nullptr;
};

}  // namespace mullion::detail
