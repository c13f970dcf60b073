#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "lib/collective.hpp"
#include "lib/trace.hpp"

namespace mullion::detail {

/// That the drop-in took a call, or why it did not.
enum class Verdict : std::uint8_t {
  handled,
  off,
  skipped,
  foreign_gpu,
  intercommunicator,
  beyond_the_world,
  unseen,
  refused,
  no_kernel,
  one_rank,
  tuned,
  across_nodes,
  gpu_aware_mpi
};
inline constexpr std::size_t verdict_count = static_cast<std::size_t>(Verdict::gpu_aware_mpi) + 1;

struct Outcome {
  Verdict verdict;
  std::size_t bytes = 0;  ///< in the larger of this rank's buffers, if it was handled
};

/// What MULLION_REPORT prints, and what a trace shows of the program's MPI calls.
class Report {
 public:
  using Clock = std::chrono::steady_clock;

  /// `trace` may be null.
  void keep(bool is_printed, Trace* trace) {
    is_kept_ = is_printed || trace != nullptr;
    is_printed_ = is_printed;
    trace_ = trace;
  }
  [[nodiscard]] bool is_kept() const { return is_kept_; }

  /// For a call that ends now.
  void count(Collective collective, Outcome outcome, Clock::time_point start);

  /// Lines for each function that was called.
  void print() const;

 private:
  struct Tally {
    std::atomic<std::uint64_t> calls{0};
    std::atomic<std::uint64_t> bytes{0};
    std::atomic<std::int64_t> nanoseconds{0};
  };

  bool is_kept_ = false;
  bool is_printed_ = false;
  Trace* trace_ = nullptr;
  std::array<std::array<Tally, verdict_count>, collective_traits.size()> tallies_{};
};

}  // namespace mullion::detail
