#pragma once

#include <cstddef>

namespace mullion::detail {

/// More than any address space holds, and small enough that a few such numbers add up without overflow.
inline constexpr std::size_t largest_size = std::size_t{1} << 56U;

/// Of one call on a stream.
inline constexpr int usual_gpu_blocks = 16;
inline constexpr int most_gpu_blocks = 32;

}  // namespace mullion::detail
