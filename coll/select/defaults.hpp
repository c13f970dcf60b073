#pragma once

#include <cstddef>
#include <vector>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// What the cost model expects of a call whose signature has `bytes`.
Estimate::Totals predict(const Algorithm& algorithm, const Shape& shape, std::size_t bytes,
                         const Machine& machine = reference_machine);

/// All algorithms for such a call, best first. The first is its default.
std::vector<const Algorithm*> ranking(Collective collective, const Shape& shape, std::size_t bytes);

}  // namespace mullion::detail
