#pragma once

#include <mullion/detail/atomic.hpp>
#include <mullion/detail/region.hpp>

#include <optional>
#include <unordered_map>
#include <vector>

#include "lib/system/spin_lock.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// Gathers small puts, and atomics that fetch nothing, so that one call of MPI's carries many. They are in no order
/// with each other, and are complete after send() and the team's quiet. Any thread may call it.
///
/// As in Nagle's algorithm, the first for a rank goes at once. Later ones are kept until send(), until the process next
/// waits for anything, or until they take up too much memory.
class UpdateBatches final : public PendingWork {
 public:
  static constexpr std::size_t longest_put = std::size_t{32} << 10U;

  explicit UpdateBatches(TeamState& team) : team_(team) {}
  UpdateBatches(const UpdateBatches&) = delete;
  UpdateBatches& operator=(const UpdateBatches&) = delete;
  ~UpdateBatches() override { withdraw(); }

  /// Copies `bytes` for the start of `place` on `rank`. With an operator they are its operand, an unsigned number of 32
  /// or 64 bits.
  void add(const RegionView& place, int rank, std::optional<AtomicOp> op, std::span<const std::byte> bytes);

  /// Starts those for `rank`, which may be any_rank.
  void send(int rank);

  bool advance() noexcept override;

 private:
  struct Batch {
    std::shared_ptr<RegionBase> region;
    std::optional<AtomicOp> op;
    std::size_t width;  // of an atomic
    std::vector<ByteRun> runs{};
    std::vector<std::byte> values{};
  };

  static void start(int rank, const std::vector<Batch>& batches);

  TeamState& team_;
  RecursiveSpinLock lock_;  // held until the operations have started, so that another thread's quiet finds them
  std::unordered_map<int, std::vector<Batch>> kept_;
  std::size_t bytes_added_ = 0;  // since add() last waited
};

}  // namespace mullion::detail
