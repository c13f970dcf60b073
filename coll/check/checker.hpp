#pragma once

#include <optional>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// Runs all ranks' schedules on symbols, in one process. It proves that every output holds each contribution exactly
/// once, that all ranks combine in the same order, and that nothing deadlocks or is read after being overwritten.
/// Returns the first flaw, if there is one.
std::optional<FlawedSchedule> find_flaw(const Algorithm& algorithm, const Shape& shape, const Problem& problem);

}  // namespace mullion::detail
