#pragma once

#include <array>
#include <cstdint>

namespace mullion {

/// Names a OneSidedRegion to the other ranks of its team. It is plain bytes: send it any way you like. Unlike a Remote
/// opened from it, it does not keep the memory alive.
struct RegionKey {
  std::array<std::uint64_t, 12> words{};  ///< opaque

  friend bool operator==(const RegionKey&, const RegionKey&) = default;
};

}  // namespace mullion
