#pragma once

#include <optional>
#include <vector>

#include "lib/system/program_data.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/symmetric/signal_messages.hpp"
#include "rma/symmetric/symmetric_heap.hpp"
#include "rma/symmetric/update_batches.hpp"
#include "rma/watch/progress_thread.hpp"

namespace mullion::detail {

/// Elements at equal distances.
struct Strided {
  [[nodiscard]] std::byte* operator[](std::size_t i) const {
    return displaced(first, static_cast<std::ptrdiff_t>(i) * step);
  }

  std::byte* first;
  std::ptrdiff_t step;  ///< in bytes
};

void copy_elements(Strided to, Strided from, std::size_t count, std::size_t element_size);

/// An atomic on an unsigned number of 32 or 64 bits.
struct WordOperation {
  AtomicOp op;
  std::span<std::byte> word;
  const std::byte* operand;
  const std::byte* expected;
  std::byte* result;  ///< null if it fetches nothing
};

/// One-sided operations by local address, on a symmetric heap and on the executable's variables. Another address is an
/// Error. A call that returns has read its source, unless it is Mode::detached, and what it writes on another rank is
/// complete after quiet(). Any thread may call it.
///
/// Within a node every operation is complete on return. The variables are exposed regions, and so go through MPI there
/// too.
class SymmetricMemory {
 public:
  /// Collective. The team must be for this alone.
  SymmetricMemory(const Team& team, std::size_t least_heap_bytes);

  /// Collective, after a quiet and a barrier.
  void close();

  [[nodiscard]] bool is_symmetric(std::span<const std::byte> bytes) const;
  void check_symmetric(std::span<const std::byte> bytes) const;

  /// Where loads and stores reach that byte of `rank`, or null.
  [[nodiscard]] std::byte* direct(const std::byte* address, int rank) const;

  void put(std::byte* to, std::span<const std::byte> from, int rank, Mode mode);
  void get(std::span<std::byte> to, const std::byte* from, int rank, Mode mode);
  void put(Strided to, Strided from, std::size_t count, std::size_t element_size, int rank);
  void get(Strided to, Strided from, std::size_t count, std::size_t element_size, int rank);
  void put_signal(std::byte* to, std::span<const std::byte> from, std::uint64_t* flag, Signal signal,
                  std::uint64_t value, int rank);
  void update(const WordOperation& operation, int rank, Mode mode);

  /// Until `arrived`, which looks at `watched`.
  void wait(std::span<const std::byte> watched, Condition arrived);

  /// Sends what has been gathered, and waits for nothing.
  void send_gathered() noexcept { batches_.advance(); }

  /// It serves as a fence too. One that only held later operations back would keep the flag that follows it until
  /// this rank's next call.
  void quiet(int rank = any_rank);

  SymmetricHeap heap;

 private:
  [[nodiscard]] bool is_far(int rank) const { return !team_.context.shape.same_node(rank, team_.context.rank()); }
  [[nodiscard]] bool is_constant(std::span<const std::byte> bytes) const;
  [[nodiscard]] RegionView find(std::span<const std::byte> bytes, int rank) const;
  void check_word(std::span<const std::byte> word) const;
  [[noreturn]] void refuse(std::span<const std::byte> bytes) const;

  TeamState& team_;
  ProgramData data_ = ProgramData::find();
  std::vector<RegionView> variables_;
  UpdateBatches batches_;
  std::optional<SignalMessages> signals_;  // there if the team spans nodes, like the next
  std::optional<PassiveTarget> served_;
  std::optional<ProgressThread> progress_;  // so that a rank that computes or spins still serves the others
};

}  // namespace mullion::detail
