#pragma once

#include "bindings/pmpi/windows/operands.hpp"
#include "bindings/pmpi/windows/window_memory.hpp"
#include "rma/epochs/epochs.hpp"

namespace mullion::detail {

/// A window that the drop-in has taken. Its functions have the parameters of MPI's, less the window. Those that move
/// data return how many bytes. A call that MPI would refuse is a WindowMistake.
class ProgramWindow {
 public:
  ProgramWindow(const WindowRequest& request, WindowMemory memory, const Datatypes& datatypes, Monitor& monitor);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] void* base() const { return base_; }

  /// Where the value of a predefined attribute lies, as C has it. Empty for any other key.
  [[nodiscard]] std::optional<void*> attribute(int key);

  std::size_t put(const void* origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                  MPI_Count target_count, MPI_Datatype target_type) {
    const std::span target = plain_target(datatypes_.find(type), count, rank, displacement);
    if (target.empty() || type != target_type || count != target_count)
      return put_any(origin, count, type, rank, displacement, target_count, target_type);
    move_for_peer(target.data(), static_cast<const std::byte*>(origin), target.size());
    return target.size();
  }

  std::size_t get(void* origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                  MPI_Count target_count, MPI_Datatype target_type) {
    const std::span target = plain_target(datatypes_.find(type), count, rank, displacement);
    if (target.empty() || type != target_type || count != target_count)
      return get_any(origin, count, type, rank, displacement, target_count, target_type);
    move_for_peer(static_cast<std::byte*>(origin), target.data(), target.size());
    return target.size();
  }

  std::size_t accumulate(const void* origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                         MPI_Count target_count, MPI_Datatype target_type, MPI_Op op);
  std::size_t get_accumulate(const void* origin, MPI_Count count, MPI_Datatype type, void* result,
                             MPI_Count result_count, MPI_Datatype result_type, int rank, MPI_Aint displacement,
                             MPI_Count target_count, MPI_Datatype target_type, MPI_Op op);
  std::size_t fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank, MPI_Aint displacement,
                           MPI_Op op);
  std::size_t compare_and_swap(const void* origin, const void* expected, void* result, MPI_Datatype type, int rank,
                               MPI_Aint displacement);

  void note_poll() const { epochs_.note_poll(); }
  void fence(int assertion);
  void post(MPI_Group group, int assertion);
  void start(MPI_Group group, int assertion);
  void complete() { epochs_.complete(); }
  void wait() { epochs_.wait(); }
  void test(int* is_done);
  void lock(int type, int rank, int assertion);
  void unlock(int rank);
  void lock_all(int assertion);
  void unlock_all() { epochs_.unlock_all(); }
  void flush(int rank) { check_flush(rank), epochs_.flush(); }
  void flush_all() { check_flush_all(), epochs_.flush(); }
  void flush_local(int rank) { check_flush(rank), epochs_.note_poll(); }
  void flush_local_all() { check_flush_all(), epochs_.note_poll(); }
  void sync() { epochs_.flush(); }

  template <class Unit>
  void shared_query(int rank, MPI_Aint* bytes, Unit* unit, void* base) const {
    const WindowPart part = shared_part(rank);
    *bytes = static_cast<MPI_Aint>(part.bytes);
    *unit = static_cast<Unit>(part.unit);
    *static_cast<void**>(base) = part.base;
  }
  void get_group(MPI_Group* group) const;
  void attach(void* /*base*/, MPI_Aint /*bytes*/) const { detach(nullptr); }
  void detach(const void* base) const;

  /// MPI_Win_free, before and after the program's delete callbacks. The second is collective.
  void check_idle() const;
  void close();

 private:
  void check_rank(int rank) const {
    if (at(rank) >= at(epochs_.ranks())) [[unlikely]] {
      WindowMistake::raise(MPI_ERR_RANK, "the window has ranks 0 to ", memory_.parts.size() - 1, ", and not ", rank);
    }
  }

  void check_flush(int rank) const {
    if (rank == MPI_PROC_NULL) return;
    check_rank(rank);
    if (!epochs_.holds_lock(rank)) object_to_flush();
  }
  void check_flush_all() const {
    if (!epochs_.holds_lock()) object_to_flush();
  }

  // The commonest target: predefined elements without gaps, which this rank may access now. Empty for any other.
  [[nodiscard]] std::span<std::byte> plain_target(const TypeInfo* type, MPI_Count count, int rank,
                                                  MPI_Aint displacement) const {
    if (type == nullptr || !type->dense || at(rank) >= at(epochs_.ranks()) || !epochs_.is_open_to(rank)) return {};
    const WindowPart& part = memory_.parts[at(rank)];
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, type->size, &bytes) || !part.has(displacement, bytes)) return {};
    return {part.base + static_cast<std::size_t>(displacement) * part.unit, bytes};
  }

  std::size_t put_any(const void* origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                      MPI_Count target_count, MPI_Datatype target_type);
  std::size_t get_any(void* origin, MPI_Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                      MPI_Count target_count, MPI_Datatype target_type);
  const TypedBytes& reach(AccessBuffer& target, MPI_Count count, int rank, MPI_Aint displacement);
  void object_to_flush() const;
  [[nodiscard]] WindowPart shared_part(int rank) const;
  [[nodiscard]] std::vector<int> ranks_of(MPI_Group group) const;

  const Datatypes& datatypes_;
  WindowMemory memory_;
  int rank_;
  Epochs epochs_;
  Group group_;

  // The predefined attributes.
  void* base_;
  MPI_Aint bytes_;
  int unit_;
  int flavor_;
  int model_ = MPI_WIN_UNIFIED;
};

}  // namespace mullion::detail
