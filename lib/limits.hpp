#pragma once

#include <cstddef>

namespace mullion::detail {

/// More than any address space holds, and small enough that a few such numbers add up without overflow.
inline constexpr std::size_t largest_size = std::size_t{1} << 56U;

}  // namespace mullion::detail
