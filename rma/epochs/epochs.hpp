#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rma/epochs/mistake.hpp"
#include "rma/epochs/node_locks.hpp"

namespace mullion::detail {

/// MPI's three kinds of synchronisation, for a window whose ranks map each other's parts. An access is complete when it
/// returns, so an epoch only has to begin late enough, and to end with a fence. A call out of turn is a WindowMistake.
/// Threads may call it as MPI allows.
class Epochs {
 public:
  /// Whether the program has promised that no conflicting lock is held or wanted.
  enum class Check : std::uint8_t { needed, needless };

  /// The ranks share so many bytes, which start as zeros.
  static std::size_t shared_bytes(int ranks) { return (at(ranks) + 1) * sizeof(Target) + at(ranks) * at(ranks); }

  Epochs(std::byte* shared, int rank, int ranks, Monitor& monitor);

  [[nodiscard]] int ranks() const { return ranks_; }

  /// Whether this rank may access `target` now. If not, it may once admit() has returned true.
  [[nodiscard]] bool is_open_to(int target) const {
    return access_to_all_.load(std::memory_order_relaxed) != Access::none || access_to(target) >= Access::started;
  }
  [[nodiscard]] bool admit(int target);

  /// Whether a lock on `target` is held. Without one, whether any is.
  [[nodiscard]] bool holds_lock(int target) const { return has_locked_all() || access_to(target) >= Access::shared; }
  [[nodiscard]] bool holds_lock() const;

  /// Whoever holds it accumulates into that rank's part alone.
  [[nodiscard]] BriefLock::Guard accumulation_on(int target) const { return {targets_[target].accumulation, monitor_}; }

  /// Collective.
  void fence(bool begins_epoch);

  /// start() does not wait for the targets to post. The first access to each does.
  void start(std::vector<int> targets);
  void complete();
  void post(std::span<const int> origins);
  [[nodiscard]] bool test();
  void wait();

  void lock(int target, LockType type, Check check);
  void unlock(int target);
  void lock_all(Check check);
  void unlock_all();

  /// Orders this rank's accesses before all its later ones. A program may spin on that, so now and then it does a
  /// wait's chores.
  void flush() const {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    note_poll();
  }
  void note_poll() const {
    constexpr unsigned polls_per_chores = 64;
    const unsigned polls = polls_.load(std::memory_order_relaxed) + 1;
    polls_.store(polls, std::memory_order_relaxed);
    if (polls % polls_per_chores == 0) do_chores_of_poll();
  }

  /// A WindowMistake if an epoch other than a fence's is open.
  void check_closed() const;

  /// Collective, and the last. It lets go of this rank's locks, and returns once no rank accesses the window any more.
  void close();

 private:
  enum class Access : std::uint8_t { none, awaits_post, started, shared, exclusive, unchecked };

  struct Target {
    alignas(flag_spacing) SharedLock lock;
    alignas(flag_spacing) BriefLock accumulation;
    alignas(flag_spacing)
        std::atomic<std::uint64_t> arrivals;  // of origins that complete, or after the last rank of all at a fence
  };

  [[nodiscard]] Access access_to(int target) const { return access_[at(target)].load(std::memory_order_relaxed); }
  void set_access_to(int target, Access access) { access_[at(target)].store(access, std::memory_order_relaxed); }
  [[nodiscard]] bool has_locked_all() const { return access_to_all_.load(std::memory_order_relaxed) >= Access::shared; }
  [[nodiscard]] std::atomic<bool>& post_for(int origin, int target) const {
    return posts_[at(origin) * at(ranks_) + at(target)];
  }
  void check_no_access() const;
  void meet();

  Target* targets_;
  std::atomic<bool>* posts_;
  Monitor& monitor_;
  int rank_;
  int ranks_;

  std::atomic<Access> access_to_all_{Access::none};  // `started` by a fence
  std::vector<std::atomic<Access>> access_;
  mutable std::atomic<unsigned> polls_{0};
  std::optional<std::vector<int>> started_;
  bool is_exposed_ = false;
  std::uint64_t completions_due_ = 0;
  std::uint64_t arrivals_due_ = 0;
};

}  // namespace mullion::detail
