#pragma once

#include "bindings/c/boundary.hpp"

namespace mullion::detail {

using RegionInC = mullion_region_handle;

inline const RegionInC& region_of(mullion_region region) { return required(region, "the region"); }

/// An Error if there is no such rank.
Part part_in(const RegionInC& region, int rank);

}  // namespace mullion::detail
