#pragma once

#include <cstddef>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// The algorithm for a call whose signature has `bytes`, where no rule chooses one.
const Algorithm& default_algorithm(Collective collective, const Shape& shape, std::size_t bytes);

}  // namespace mullion::detail
