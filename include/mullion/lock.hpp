#pragma once

#include <mullion/team.hpp>

#include <memory>

namespace mullion {

/// A lock among a team's ranks and their threads, granted in the order in which it was asked for. Copies are handles to
/// the same lock. It works with std::lock_guard and its kin, and is not recursive. Only making one is collective.
class Lock {
 public:
  /// A lock that tests false.
  Lock() = default;

  /// Collective. The end of its queue is kept on rank `home`, which should be the rank whose data it guards.
  explicit Lock(const Team& team, int home = 0);

  /// False if it was made without a team, or moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Waits for the lock. What its earlier holders wrote is then visible.
  void lock() const;

  /// Takes the lock if nobody holds it.
  [[nodiscard]] bool try_lock() const;

  /// Completes this rank's operations on the team's regions, and passes the lock on. It throws only if this rank does
  /// not hold the lock; any other failure breaks the team.
  void unlock() const;

 private:
  class State;
  [[nodiscard]] State& state() const;

  std::shared_ptr<State> state_;
};

/// A Lock that many readers can hold at once, as MPI_LOCK_SHARED allows. It also works with std::shared_lock. Readers
/// and writers are admitted in the order in which they asked, so a reader must not wait for another to get it too.
class ReadWriteLock {
 public:
  /// A lock that tests false.
  ReadWriteLock() = default;

  /// Collective. Its queue and its count of readers are kept on rank `home`.
  explicit ReadWriteLock(const Team& team, int home = 0);

  /// False if it was made without a team, or moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// As Lock's. A writer also waits for all readers to let go.
  void lock() const;
  [[nodiscard]] bool try_lock() const;
  void unlock() const;

  /// The same for a reader. A try may also fail while another reader is being admitted.
  void lock_shared() const;
  [[nodiscard]] bool try_lock_shared() const;
  void unlock_shared() const;

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace mullion
