#pragma once

#include <cstddef>

namespace mullion::detail {

/// More than any address space holds, and small enough that a few such numbers add up without overflow.
inline constexpr std::size_t largest_size = std::size_t{1} << 56U;

inline constexpr int most_ranks = 1 << 20;

/// That a process has not dropped.
inline constexpr std::size_t most_teams = 4096;

/// A team's unfinished collectives, and likewise its sends to one rank and its receives from one.
inline constexpr std::size_t most_calls_in_flight = std::size_t{1} << 20U;

/// Of one call on a stream.
inline constexpr int usual_gpu_blocks = 16;
inline constexpr int most_gpu_blocks = 32;

}  // namespace mullion::detail
