#pragma once

#include <mpi.h>

#include <atomic>
#include <tuple>
#include <vector>

#include "bindings/pmpi/report.hpp"
#include "lib/shape.hpp"

namespace mullion::detail {

/// The access epochs that this rank has open on a window of MPI's.
class OpenEpochs {
 public:
  explicit OpenEpochs(std::size_t ranks) : locks_(ranks) {}

  /// These two take a rank of the window.
  [[nodiscard]] bool holds_lock(int rank) const { return locks_all_ || locks_[at(rank)]; }
  [[nodiscard]] bool is_open_to(int rank) const { return holds_lock(rank) || is_fenced_ || is_started_; }

  static constexpr bool depend_on(WindowFunction function) {
    using enum WindowFunction;
    return function == fence || function == start || function == complete || function == lock || function == unlock ||
           function == lock_all || function == unlock_all;
  }

  /// After such a function has succeeded. Before that, a profiler behind the drop-in may still access the window.
  template <WindowFunction F>
  void note(auto... arguments) {
    using enum WindowFunction;
    [[maybe_unused]] const std::tuple given{arguments...};
    if constexpr (F == fence) set(is_fenced_, (std::get<0>(given) & MPI_MODE_NOSUCCEED) == 0);
    if constexpr (F == start || F == complete) set(is_started_, F == start);
    if constexpr (F == lock_all || F == unlock_all) set(locks_all_, F == lock_all);
    if constexpr (F == lock || F == unlock) {
      const std::size_t rank = at(std::get < F == lock ? 1 : 0 > (given));
      if (rank < locks_.size()) set(locks_[rank], F == lock);
    }
  }

 private:
  // The program orders an epoch with its accesses.
  static void set(std::atomic<bool>& flag, bool value) { flag.store(value, std::memory_order_relaxed); }

  std::vector<std::atomic<bool>> locks_;
  std::atomic<bool> locks_all_{false};
  std::atomic<bool> is_fenced_{false};
  std::atomic<bool> is_started_{false};
};

}  // namespace mullion::detail
