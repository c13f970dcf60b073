#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// One rule of MULLION_TUNE.
struct Rule {
  static constexpr std::uint64_t infinity = std::numeric_limits<std::uint64_t>::max();
  static constexpr std::uint64_t default_score = 10;

  /// Both ends are included.
  struct Range {
    std::uint64_t low = 0;
    std::uint64_t high = infinity;
  };

  std::bitset<collective_traits.size()> collectives;
  std::array<const Algorithm*, collective_traits.size()> algorithms{};  ///< by collective; all null if it names none
  bool for_host = true;
  bool for_device = true;
  std::vector<Range> sizes{Range{}};
  std::vector<Range> team_sizes{Range{}};
  std::uint64_t score = default_score;
  std::optional<int> radix;
  std::optional<std::size_t> slice;
  std::optional<Access> access;
  std::string text;
};

/// The rules as written. A bad one is an Error that points at its field and lists the choices.
std::vector<Rule> parse_rules(std::string_view typed);

}  // namespace mullion::detail
