#pragma once

#include <atomic>
#include <cstdint>

#include "rma/watch/wait.hpp"

// Locks in memory that a node's ranks share. They start as zeros, and nobody needs their home rank's help.
namespace mullion::detail {

enum class LockType : std::uint8_t { shared, exclusive };

/// A newcomer lets those go first who are already waiting, so that a rank that polls under the lock starves nobody. But
/// it does so only for a while: they may be waiting for a shared holder that waits for the newcomer.
class SharedLock {
 public:
  void lock(LockType type, Monitor& monitor) {
    if (waiters_.load(std::memory_order_relaxed) > 0 || !try_lock(type)) wait_for_it(type, monitor);
  }

  [[nodiscard]] bool try_lock(LockType type) {
    for (std::int32_t seen = 0; seen == 0 || (seen > 0 && type == LockType::shared);) {
      if (holders_.compare_exchange_weak(seen, type == LockType::shared ? seen + 1 : exclusive)) return true;
    }
    return false;
  }

  /// A full fence, as is taking it.
  void unlock(LockType type) { holders_ -= type == LockType::shared ? 1 : exclusive; }

 private:
  static constexpr std::int32_t exclusive = -1;

  [[gnu::noinline]] void wait_for_it(LockType type, Monitor& monitor) {
    constexpr int most_polite_looks = 2000;
    int looks = 0;
    wait_until(monitor, any_signaller, [&] { return waiters_ == 0 || ++looks == most_polite_looks; });
    struct Waiter {
      ~Waiter() { --count; }
      std::atomic<std::int32_t>& count;
    };
    ++waiters_;
    const Waiter waiter{waiters_};
    const std::int32_t most_holders = type == LockType::shared ? INT32_MAX : 0;
    wait_until(monitor, any_signaller, [&] {
      const std::int32_t seen = holders_.load(std::memory_order_relaxed);
      return seen >= 0 && seen <= most_holders && try_lock(type);
    });
  }

  std::atomic<std::int32_t> holders_;
  std::atomic<std::int32_t> waiters_;
};

/// For holders that wait for nothing.
class BriefLock {
 public:
  class Guard {
   public:
    Guard(BriefLock& lock, Monitor& monitor) : is_held_(lock.is_held_) {
      if (!try_lock()) [[unlikely]] {
        wait_until(monitor, any_signaller, [&] { return !is_held_.load(std::memory_order_relaxed) && try_lock(); });
      }
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() { is_held_.store(false, std::memory_order_release); }  // pairs with try_lock()

   private:
    bool try_lock() { return !is_held_.exchange(true, std::memory_order_acquire); }  // pairs with the destructor

    std::atomic<bool>& is_held_;
  };

 private:
  std::atomic<bool> is_held_;
};

}  // namespace mullion::detail
