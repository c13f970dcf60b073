#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "bindings/pmpi/bypass.hpp"
#include "bindings/pmpi/windows/operands.hpp"
#include "bindings/pmpi/windows/window_memory.hpp"
#include "rma/epochs/epochs.hpp"

namespace mullion::detail {

/// An accumulate, as the program made it. A buffer that it lacks is empty.
struct AccumulateCall {
  MpiBuffer origin;
  MpiBuffer result;
  MpiBuffer target;  ///< without an address
  int rank;
  MPI_Aint displacement;
  MPI_Op op;
};

/// A window that stays MPI's, and whose atomics the drop-in carries out in another way where that MPI gets them wrong.
/// That takes a flush, and so is possible only while this rank holds a lock. Any thread may call it.
///
/// An unsigned MPI_MIN or MPI_MAX becomes a loop of compare-and-swap. On one node Open MPI 4's rdma component crashes
/// in a 64-bit compare-and-swap. There that becomes a read and a write, and all atomics on 64-bit integers hold a lock
/// in shared memory.
class MendedWindow {
 public:
  static bool needs_guards(MPI_Win handle);

  /// `units` are by rank. `guards` is the memory for those locks.
  MendedWindow(MPI_Win handle, int rank, std::vector<MPI_Aint> units, std::optional<WindowMemory> guards,
               const Datatypes& datatypes, Monitor& monitor);

  [[nodiscard]] int rank() const { return rank_; }
  void count_locks(int change) { locks_ += change; }

  // These return MPI's status, or nothing if the call is to be forwarded.
  std::optional<int> accumulate(const AccumulateCall& call) {
    const bool may_be_wrong = guards_ || call.op == MPI_MIN || call.op == MPI_MAX;
    return may_be_wrong && can_flush(call.rank) ? mend(call) : std::nullopt;
  }
  std::optional<int> compare_and_swap(const void* origin, const void* expected, void* result, MPI_Datatype type,
                                      int rank, MPI_Aint displacement);

 private:
  [[nodiscard]] bool can_flush(int rank) const { return locks_ > 0 && at(rank) < units_.size() && !Bypass::is_on(); }
  [[nodiscard]] bool is_guarded(MPI_Datatype type) const;
  std::optional<int> mend(const AccumulateCall& call);
  template <class Unsigned>
  std::optional<int> order_by_swaps(const AccumulateCall& call, const AccessBuffer& target);

  MPI_Win handle_;
  int rank_;
  std::vector<MPI_Aint> units_;
  const Datatypes& datatypes_;
  std::optional<WindowMemory> memory_;
  std::optional<Epochs> guards_;
  std::atomic<int> locks_{0};
};

}  // namespace mullion::detail
