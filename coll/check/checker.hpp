#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// Runs all ranks' schedules on symbols, in one process. It proves that every output holds each contribution exactly
/// once, that all ranks combine in the same order, and that nothing deadlocks or is read after being overwritten.
/// Returns the first flaw, if there is one.
std::optional<FlawedSchedule> find_flaw(const Algorithm& algorithm, const Shape& shape,
                                        std::span<const Problem> by_rank);

/// The same where all ranks have one problem, as they do but for the v forms.
inline std::optional<FlawedSchedule> find_flaw(const Algorithm& algorithm, const Shape& shape, const Problem& problem) {
  return find_flaw(algorithm, shape, std::vector<Problem>(at(shape.size()), problem));
}

}  // namespace mullion::detail
