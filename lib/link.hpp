#pragma once

#include <cstddef>
#include <cstdint>

namespace mullion::detail {

/// Steps on different lanes advance independently, and their messages do not queue behind each other.
enum class Lane : std::uint8_t { first, second };
inline constexpr std::size_t lane_count = 2;

/// An ordered stream of messages to or from one peer.
struct Link {
  int peer = 0;
  Lane lane = Lane::first;

  /// A dense numbering of all links.
  [[nodiscard]] constexpr std::size_t index() const {
    return static_cast<std::size_t>(peer) * lane_count + static_cast<std::size_t>(lane);
  }
};

// The least that any team's channels provide. The checker proves schedules free of deadlock with no more than this.
inline constexpr std::size_t fewest_slots = 4;    ///< steps of one rank whose messages may be unread
inline constexpr std::size_t fewest_credits = 2;  ///< messages on one link that may be unread

}  // namespace mullion::detail
