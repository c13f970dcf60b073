#pragma once

#include <cstddef>

#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// The algorithm for blocks of `bytes`. It depends only on what all ranks know, and never on the channels.
Schedule::Recipe select_algorithm(Collective collective, const Shape& shape, std::size_t bytes);

/// Blocks smaller than this get the one-step algorithm, and fit the board. 0 if none do.
std::size_t direct_limit(Collective collective, const Shape& shape);

}  // namespace mullion::detail
