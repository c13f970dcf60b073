#pragma once

#include <cstddef>

#include "lib/kernels/kernels.hpp"

namespace mullion::detail {

/// Copies data into memory that another core will read, and that such a core has read before.
///
/// If the two share a last-level cache, ordinary stores are twice as fast as streaming ones. If they do not, each
/// ordinary store first takes the line back from the far cache, and streaming is five times faster. A virtual machine
/// hides which is the case and changes it at will, so now and then one copy is made half each way, and timed.
class Publisher {
 public:
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < smallest_streamed) return copy_bytes(to, from, bytes);
    if (--copies_until_trial_ <= 0) return trial(to, from, bytes);
    (streaming() ? kernels().stream : kernels().copy)(to, from, bytes);
  }

  [[nodiscard]] bool streaming() const { return votes_ > most_votes / 2; }

 private:
  static constexpr std::size_t smallest_streamed = 2048;
  static constexpr int most_votes = 3;
  static constexpr int copies_between_trials = 32;

  void trial(std::byte* to, const std::byte* from, std::size_t bytes);

  int votes_ = 0;  // for streaming
  int copies_until_trial_ = copies_between_trials;
};

}  // namespace mullion::detail
