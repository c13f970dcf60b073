#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// Lists of blocks travel whole where slots are large, and one block at a time where they are small. Trying the second
/// way too takes a step for each block, which is P squared or more.
enum class Lists : std::uint8_t { both_ways, whole };

/// Runs all ranks' plans on symbols, in one process. It proves that every output holds each contribution exactly
/// once, that all ranks combine in the same order, and that nothing deadlocks or is read after being overwritten.
/// Returns the first flaw, if there is one.
std::optional<FlawedSchedule> find_flaw(const Algorithm& algorithm, const Shape& shape,
                                        std::span<const Problem> by_rank, Lists lists = Lists::both_ways);

/// The same where all ranks have one problem, as they do but for the v forms.
inline std::optional<FlawedSchedule> find_flaw(const Algorithm& algorithm, const Shape& shape, const Problem& problem) {
  return find_flaw(algorithm, shape, std::vector<Problem>(at(shape.size()), problem));
}

}  // namespace mullion::detail
