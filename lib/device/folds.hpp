#pragma once

#include <mullion/detail/arithmetic.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace mullion::detail {

/// The brackets in a sum of up to 16 sources. Without any, the sources are combined from left to right.
struct Brackets {
  static constexpr unsigned deepest = 3;

  std::uint32_t closing = 0;  ///< two bits for each source: how many close after it
  std::uint16_t opening = 0;  ///< one bit for each source: whether one opens before it

  [[nodiscard]] constexpr bool opens_before(unsigned source) const { return (opening >> source & 1U) != 0; }
  [[nodiscard]] constexpr unsigned closing_after(unsigned source) const { return closing >> 2 * source & 3U; }
};

/// The work of one kernel. A fold combines its sources element by element, and writes the result to all its targets.
/// No fold writes what another reads, and a target that overlaps a source is that source.
struct Folds {
  static constexpr unsigned most_folds = 16;
  static constexpr unsigned most_buffers = 48;

  struct Fold {
    std::size_t bytes = 0;
    Brackets brackets{};
    std::uint8_t sources = 0;
    std::uint8_t targets = 0;
    std::uint8_t granule = 1;  ///< the bytes of an element
  };

  /// False if there is no room for it. `operands` are the sources, and then the targets.
  bool add(std::size_t bytes, std::span<std::byte* const> operands, std::size_t sources, Brackets brackets = {}) {
    if (count == most_folds || operands.size() > most_buffers - buffer_count) return false;
    folds[count++] = {bytes, brackets, static_cast<std::uint8_t>(sources),
                      static_cast<std::uint8_t>(operands.size() - sources),
                      static_cast<std::uint8_t>(size_of(arithmetic.type))};
    std::ranges::copy(operands, &buffers[buffer_count]);
    buffer_count += static_cast<unsigned>(operands.size());
    return true;
  }

  Arithmetic arithmetic{};
  unsigned count = 0;
  unsigned buffer_count = 0;
  std::array<Fold, most_folds> folds{};
  std::array<std::byte*, most_buffers> buffers{};  ///< each fold's operands in turn
};

}  // namespace mullion::detail
