#pragma once

#include <cstdint>

namespace mullion {

/// Whether a region is a SharedRegion or a OneSidedRegion.
enum class RegionKind : std::uint8_t { shared, one_sided };

/// Who first touches the pages of a new region, and so decides in which NUMA domain they lie. It is zeroed either way.
enum class Pages : std::uint8_t {
  touched,    ///< The thread that allocates.
  untouched,  ///< The program. The pages are then not reserved, so running out of memory is a signal and not an Error.
};

}  // namespace mullion
