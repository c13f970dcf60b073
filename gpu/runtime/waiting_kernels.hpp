#pragma once

#include <atomic>
#include <cstdint>

#include "lib/device/runtime.hpp"

namespace mullion::detail {

/// Counts one team's kernels, which may wait for other ranks. While any runs, the host must not wait for the program's
/// streams, since the kernel may be waiting for what the host has yet to do.
class WaitingKernels {
 public:
  explicit WaitingKernels(Device device);
  WaitingKernels(const WaitingKernels&) = delete;
  WaitingKernels& operator=(const WaitingKernels&) = delete;
  ~WaitingKernels();

  /// In pinned memory. Each kernel writes its number there as it ends.
  [[nodiscard]] std::uint64_t& finished_word() const { return *reinterpret_cast<std::uint64_t*>(finished_.get()); }
  [[nodiscard]] std::uint64_t finished() const {
    return std::atomic_ref{finished_word()}.load(std::memory_order_acquire);  // pairs with the fence in end_turn()
  }
  [[nodiscard]] bool are_running() const { return finished() < started && !has_crashed; }

  // Of all the process's teams.
  static bool any_counted_runs();
  static bool any_may_run();

  std::atomic<std::uint64_t> started{0};
  std::atomic<bool> has_uncounted{false};  ///< the program's own, or those in its graphs
  std::atomic<bool> has_crashed{false};

 private:
  PooledMemory finished_;
};

}  // namespace mullion::detail
