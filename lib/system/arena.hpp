#pragma once

#include <mullion/region_options.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/system/free_list.hpp"

namespace mullion::detail {

/// Whether a network card may hold on to pages. It would go on using the old ones if they were replaced.
enum class Pinning : std::uint8_t { none, possible };

/// Page-aligned memory from which regions' parts are carved. No two share a pair of cache lines.
class Arena {
 public:
  /// From this size on, a part's pages go back to the system with it.
  static constexpr std::size_t large = std::size_t{1} << 20U;

  /// Call it before anything can pin `memory`.
  Arena(std::span<std::byte> memory, Pinning pinning);

  /// The bytes that a part takes up.
  static std::size_t footprint(std::size_t bytes);

  /// The offset of a free range.
  std::optional<std::size_t> take(std::size_t bytes, std::size_t alignment);

  /// Zeroes a range that was just taken. False if there are no pages for it.
  [[nodiscard]] bool zero(std::size_t offset, std::size_t bytes, Pages pages);

  void give_back(std::size_t offset, std::size_t bytes);

 private:
  std::span<std::byte> memory_;
  Pinning pinning_;
  FreeList gaps_;
  std::size_t used_;  // all beyond is zero, and untouched
};

}  // namespace mullion::detail
