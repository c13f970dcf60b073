#pragma once

#include "bindings/shmem/symbols/flags.hpp"

namespace mullion::detail::shmem {

/// The queue lock of Mellor-Crummey and Scott, in the two halves of the program's symmetric long. On PE 0 the first
/// names the last PE in the queue. On each PE the second names its successor, and says whether the lock has been passed
/// to it. PEs are named from 1.
class QueueLock {
 public:
  QueueLock(Call call, long* lock) : call_(call), last_(reinterpret_cast<std::uint32_t*>(lock)), own_(last_ + 1) {}

  void lock() const {
    const std::uint32_t predecessor = fetch_one<AtomicOp::exchange>(call_, last_, 0, name_);
    if (predecessor == 0) return;
    tell(predecessor, name_);
    wait_for_one(call_, own_, SHMEM_CMP_GE, granted);
  }

  [[nodiscard]] bool try_lock() const {
    if (fetch_one<AtomicOp::compare_exchange>(call_, last_, 0, name_, 0U) == 0) return true;
    poll();
    return false;
  }

  void unlock() const {
    quiet(call_);
    const std::uint32_t seen = fetch_one<AtomicOp::load>(call_, own_, near_heap.own_pe);
    if ((seen & ~granted) == 0) {
      const std::uint32_t last = fetch_one<AtomicOp::compare_exchange>(call_, last_, 0, 0U, name_);
      if (last == 0) refuse(call_, "PE", near_heap.own_pe, "does not hold the lock");
      if (last != name_) wait_for_one(call_, own_, SHMEM_CMP_NE, seen);
    }
    const std::uint32_t successor = fetch_one<AtomicOp::exchange>(call_, own_, near_heap.own_pe, 0U) & ~granted;
    if (successor != 0) tell(successor, granted);
  }

 private:
  static_assert(sizeof(long) == 2 * sizeof(std::uint32_t));
  static constexpr std::uint32_t granted = 1U << 31U;

  // It fetches, so that it is complete on return.
  void tell(std::uint32_t pe, std::uint32_t bits) const {
    fetch_one<AtomicOp::bit_or>(call_, own_, static_cast<int>(pe) - 1, bits);
  }

  Call call_;
  std::uint32_t* last_;
  std::uint32_t* own_;
  std::uint32_t name_ = static_cast<std::uint32_t>(near_heap.own_pe + 1);
};

}  // namespace mullion::detail::shmem
