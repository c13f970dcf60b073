#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "lib/collective.hpp"

namespace mullion::detail {

/// That the drop-in took a call, or why it did not.
enum class Verdict : std::uint8_t { handled, skipped, foreign, refused, no_kernel, newcomer, as_fast };

struct Outcome {
  Verdict verdict;
  std::size_t bytes = 0;  ///< in the larger of this rank's buffers, if it was handled
};

/// What MULLION_REPORT prints.
class Report {
 public:
  using Clock = std::chrono::steady_clock;

  void enable() { enabled_ = true; }
  [[nodiscard]] bool is_enabled() const { return enabled_; }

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

  bool enabled_ = false;
  std::array<std::array<Tally, static_cast<std::size_t>(Verdict::as_fast) + 1>, collective_traits.size()> tallies_{};
};

}  // namespace mullion::detail
