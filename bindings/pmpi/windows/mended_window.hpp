#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bindings/pmpi/bypass.hpp"
#include "bindings/pmpi/windows/open_epochs.hpp"
#include "bindings/pmpi/windows/operands.hpp"
#include "bindings/pmpi/windows/window_memory.hpp"
#include "rma/epochs/epochs.hpp"

namespace mullion::detail {

/// The elements of a window that a call names.
struct AccessTarget {
  int rank;
  MPI_Aint displacement;
  MPI_Count count;
  MPI_Datatype datatype;
};

/// A call that moves data, as the program made it. A buffer or an operator that it lacks is null.
struct AccessCall {
  MpiBuffer origin;
  MpiBuffer result;
  AccessTarget target;
  MPI_Op op;
};

/// A window that stays MPI's. The drop-in checks the range and the epoch of each access, and carries out
/// atomics in another way where that MPI gets them wrong. Any thread may call it.
///
/// An unsigned MPI_MIN or MPI_MAX becomes a loop of compare-and-swap, as do some bitwise and logical operators on Open
/// MPI's rdma component. On one node Open MPI 4's rdma component crashes in a 64-bit compare-and-swap. There that
/// becomes a read and a write, and atomics on 64-bit integers hold a lock in shared memory.
///
/// Both must see one step complete before the next. Under a lock that takes a flush. The standard has no way to do it
/// in the other epochs. But Open MPI's rdma component and MPICH over UCX accept MPI_Rget_accumulate there, and answer a
/// rank's atomics in order, so such a read shows that the earlier ones are complete. Open MPI 4's pt2pt component does
/// not keep that order. It misorders only MPI_UNSIGNED_LONG, for which it is given MPI_UINT64_T.
class MendedWindow {
 public:
  static bool needs_guards(MPI_Win handle);

  /// `parts` are by rank. `guards` is the memory for those locks.
  MendedWindow(MPI_Win handle, int rank, std::vector<WindowPart> parts, std::optional<WindowMemory> guards,
               const Datatypes& datatypes, Monitor& monitor);

  [[nodiscard]] int rank() const { return rank_; }

  /// Whether check() is needless, as it is for most accesses.
  [[nodiscard]] bool is_plainly_allowed(const AccessTarget& target) const {
    const TypeInfo* const known = datatypes_.find(target.datatype);
    std::size_t bytes = 0;
    return known != nullptr && known->dense && at(target.rank) < parts_.size() && epochs.is_open_to(target.rank) &&
           !__builtin_mul_overflow(target.count, known->size, &bytes) &&
           parts_[at(target.rank)].has(target.displacement, bytes);
  }

  /// A WindowMistake if the access leaves its part or has no epoch. All other mistakes are left for MPI to find.
  void check(const AccessTarget& target) const;

  /// Whether an atomic with this operator, or a compare-and-swap, may need mending.
  [[nodiscard]] bool may_mend(MPI_Op op) const {
    return guards_ || op == MPI_MIN || op == MPI_MAX ||
           (is_rdma_ && op != MPI_SUM && op != MPI_REPLACE && op != MPI_NO_OP);
  }
  [[nodiscard]] bool may_mend_swap() const { return guards_.has_value(); }

  // These return MPI's status, or nothing if the call is to be forwarded.
  std::optional<int> accumulate(const AccessCall& call);
  std::optional<int> compare_and_swap(const void* origin, const void* expected, void* result,
                                      const AccessTarget& target);

  OpenEpochs epochs;

 private:
  struct FirstFailure;

  [[nodiscard]] bool is_guarded(MPI_Datatype type) const;
  [[nodiscard]] bool is_wrong(Op::Kind op, const TypeInfo& type, const AccessBuffer& target) const;
  [[nodiscard]] bool can_complete(int rank) const { return epochs.holds_lock(rank) || answers_in_order_; }
  int complete(const AccessTarget& target) const;
  int read_by_request(const AccessTarget& target) const;
  int swap(const void* origin, const void* expected, void* result, const AccessTarget& target);
  [[nodiscard]] int pass_on(const AccessCall& call) const;
  [[nodiscard]] std::optional<int> pass_on_renamed(AccessCall call, const AccessBuffer& target) const;
  template <class Unsigned>
  std::optional<int> update_by_swaps(const AccessCall& call, Op::Kind op, const AccessBuffer& target);
  template <class Unsigned>
  int order_by_exchanges(const AccessCall& call, Op::Kind op, MPI_Datatype type, MPI_Aint offset, Unsigned operand,
                         Unsigned& first);

  MPI_Win handle_;
  int rank_;
  bool is_pt2pt_ = component_of(handle_).starts_with("pt2pt");
  bool is_rdma_ = component_of(handle_).starts_with("rdma");
  bool answers_in_order_ = is_rdma_ || is_mpich_over_ucx();
  std::vector<WindowPart> parts_;
  const Datatypes& datatypes_;
  std::optional<WindowMemory> memory_;
  std::optional<Epochs> guards_;
};

}  // namespace mullion::detail
