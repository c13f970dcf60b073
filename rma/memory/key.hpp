#pragma once

#include <mullion/region_key.hpp>

#include <bit>
#include <cstdint>
#include <optional>

namespace mullion::detail {

/// All that another rank needs to reach one chunk of a one-sided heap.
struct Chunk {
  std::uint64_t address = 0;  ///< on its owner
  std::uint64_t bytes = 0;    ///< for regions, after the table
  std::int32_t rank = 0;
  std::uint32_t index = 0;
  std::int32_t process = 0;
  std::int32_t descriptor = -1;
};

/// The memory of one one-sided region.
struct HeapRange {
  Chunk chunk;
  std::uint64_t offset = 0;  ///< after the table
  std::uint64_t bytes = 0;
  std::uint64_t serial = 0;
};

/// What a RegionKey holds.
struct Key {
  HeapRange range;
  std::uint64_t begin = 0;  ///< The bytes of the range that it opens.
  std::uint64_t end = 0;
  std::uint64_t element_size = 0;
  std::uint64_t type = 0;
  std::uint64_t checksum = 0;

  /// With a checksum that only `team` computes.
  [[nodiscard]] RegionKey seal(std::uint64_t team) const {
    auto sealed = std::bit_cast<RegionKey>(*this);
    sealed.words.back() = team;
    std::uint64_t sum = 0;
    for (const std::uint64_t word : sealed.words) {  // Each step is one to one, so one changed word always shows.
      sum = (sum + word + 1) * 0x9e3779b97f4a7c15U;
      sum = (sum ^ (sum >> 32U)) * 0xd6e8feb86659fd93U;
      sum ^= sum >> 32U;
    }
    sealed.words.back() = sum;
    return sealed;
  }

  /// Empty if it is garbled, or another team's.
  static std::optional<Key> unseal(const RegionKey& sealed, std::uint64_t team) {
    const auto key = std::bit_cast<Key>(sealed);
    return key.seal(team) == sealed ? std::optional{key} : std::nullopt;
  }
};

}  // namespace mullion::detail
