#pragma once

#include <mullion/detail/region.hpp>

#include <cstddef>
#include <string_view>

#include "lib/limits.hpp"
#include "lib/system/pages.hpp"
#include "lib/text.hpp"
#include "rma/mpi/window.hpp"

namespace mullion::detail {

/// How this rank reaches a byte of some rank's part of a region.
struct Location {
  std::byte* address = nullptr;    ///< null unless loads and stores serve; they always do for this rank's own
  const Window* window = nullptr;  ///< Null if no rank needs one. Otherwise all ranks' atomics go through it.
  Target target;                   ///< Its offset is as aligned as the address, up to a page.

  Location operator+(std::size_t bytes) const {
    return {address != nullptr ? address + bytes : nullptr, window, target + bytes};
  }
};

/// One rank's whole part of a region.
struct WholePart {
  Location start;
  std::size_t bytes = 0;
};

/// The bytes in the part that `rank` asks `what` for. An Error if no memory could hold it.
inline std::size_t bytes_asked(std::string_view what, int rank, Count count, ElementLayout element) {
  if (count.negative()) fail(ErrorCode::out_of_range, what, ": rank ", rank, " asked for ", count, " elements");
  if (count.value() > largest_size / element.size) {
    fail(ErrorCode::out_of_memory, what, ": rank ", rank, " asked for ", count, " elements of ", element.size,
         " bytes, more than an address space holds");
  }
  if (element.alignment > page_size()) {
    fail(ErrorCode::unsupported, what, ": an alignment of ", element.alignment, " bytes is more than a page");
  }
  return count.value() * element.size;
}

/// The Error for a heap that has no room. `limit` says what bounds one that may grow.
inline Error error_for_room(std::string_view what, int rank, std::size_t bytes, std::size_t fixed_size,
                            std::string_view limit) {
  return {ErrorCode::out_of_memory,
          text(what, ": there is no room for the ", bytes, " bytes that rank ", rank, " asked for; ", limit,
               fixed_size == 0 ? "" : text(", and MULLION_HEAP_SIZE fixes the heap at ", fixed_size, " bytes"))};
}

}  // namespace mullion::detail
