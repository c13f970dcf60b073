#pragma once

#include <optional>

#include "bindings/c/boundary.hpp"

namespace mullion::detail {

struct BufferInC {
  const void* data = nullptr;
  std::int64_t count = 0;  ///< in one block, unless it has a list of counts
  const std::int64_t* counts = nullptr;
  const std::int64_t* offsets = nullptr;
  std::optional<std::int64_t> length{};  ///< of the whole, where the caller knows that, and then in place of `count`
};

struct CollectiveInC {
  Collective collective;
  BufferInC input{};
  BufferInC output{};
  mullion_type type = MULLION_BYTE;
  mullion_op op = MULLION_SUM;
  int root = 0;
};

mullion_status call_from_c(mullion_team team, const CollectiveInC& call, mullion_how how) noexcept;

}  // namespace mullion::detail
