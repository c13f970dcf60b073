#include "lib/system/free_list.hpp"

#include <iterator>

#include "lib/system/pages.hpp"

namespace mullion::detail {

std::optional<std::size_t> FreeList::take(std::size_t bytes, std::size_t alignment) {
  auto fit = by_size_.lower_bound({bytes, 0});
  if (fit != by_size_.end() && round_up(fit->second, alignment) + bytes > fit->second + fit->first) {
    fit = by_size_.lower_bound({bytes + alignment - 1, 0});  // the smallest that fits wherever it starts
  }
  if (fit == by_size_.end()) return std::nullopt;

  const auto [length, start] = *fit;
  const std::size_t offset = round_up(start, alignment);
  remove(by_offset_.find(start));
  give_back(start, offset - start);
  give_back(offset + bytes, start + length - offset - bytes);
  return offset;
}

void FreeList::give_back(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  auto after = by_offset_.lower_bound(offset);
  if (after != by_offset_.end() && after->first == offset + bytes) {
    bytes += after->second;
    after = remove(after);
  }
  if (after != by_offset_.begin()) {
    const auto before = std::prev(after);
    if (before->first + before->second == offset) {
      offset = before->first;
      bytes += before->second;
      remove(before);
    }
  }
  by_offset_.emplace(offset, bytes);
  by_size_.emplace(bytes, offset);
}

FreeList::Gaps::iterator FreeList::remove(Gaps::iterator gap) {
  by_size_.erase({gap->second, gap->first});
  return by_offset_.erase(gap);
}

}  // namespace mullion::detail
