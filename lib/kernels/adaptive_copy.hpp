#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "lib/kernels/kernels.hpp"

namespace mullion::detail {

/// Copies data into memory that another core will read, and that such a core has read before.
///
/// The wrong kind of store costs two to five times as much. Which is right depends on the processor and on whether the
/// two cores share a cache, which a virtual machine hides and changes at will. So now and then each kind is timed.
class AdaptiveCopy {
 public:
  enum class Way : std::uint8_t {
    vectors,    ///< ordinary stores, each of which first fetches its line from the reader's cache
    string,     ///< x86's string instruction, which on many processors claims whole lines without fetching them
    streaming,  ///< past the caches
  };
  static constexpr std::size_t ways = 3;

  static void copy(Way way, std::byte* to, const std::byte* from, std::size_t bytes);

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes < smallest_with_a_choice) return copy_bytes(to, from, bytes);
    --copies_until_trial_ < 0 ? copy_on_trial(to, from, bytes) : copy(way_, to, from, bytes);
  }

  /// Whether a result of this size may as well be computed into the shared memory, as be copied there.
  [[nodiscard]] bool has_no_better_stores_for(std::size_t bytes) const {
    return way_ == Way::vectors || bytes < smallest_with_a_choice;
  }

 private:
  static constexpr std::size_t smallest_with_a_choice = 2048;
  static constexpr std::size_t largest_sample = 16384;
  static constexpr int copies_between_trials = 512;
  static constexpr int copies_while_in_doubt = 32;

  void copy_on_trial(std::byte* to, const std::byte* from, std::size_t bytes);
  void judge();

  Way way_ = Way::vectors;
  Way last_winner_ = Way::string;  // so that it needs one win to begin with
  int copies_until_trial_ = copies_while_in_doubt;

  // A trial times the start of one copy for each way.
  std::size_t sample_ = largest_sample;
  std::size_t timed_ = 0;
  std::array<std::chrono::nanoseconds, ways> times_{};
};

}  // namespace mullion::detail
