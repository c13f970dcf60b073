#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace mullion::detail {

/// Hands out ranges of offsets, best fit first, in time logarithmic in the number of gaps.
class FreeList {
 public:
  explicit FreeList(std::size_t capacity) { give_back(0, capacity); }

  /// The offset of `bytes` free bytes, a multiple of `alignment`.
  std::optional<std::size_t> take(std::size_t bytes, std::size_t alignment);

  void give_back(std::size_t offset, std::size_t bytes);

 private:
  using Gaps = std::map<std::size_t, std::size_t>;

  Gaps::iterator remove(Gaps::iterator gap);

  Gaps by_offset_;                                         // offset -> bytes; no two gaps touch
  std::set<std::pair<std::size_t, std::size_t>> by_size_;  // the same gaps as (bytes, offset)
};

}  // namespace mullion::detail
