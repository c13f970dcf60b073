#include <mullion/layout.hpp>

#include <algorithm>
#include <utility>

#include "lib/limits.hpp"
#include "lib/text.hpp"

namespace mullion {
namespace {

bool any_overlap(std::span<const std::size_t> counts, std::span<const std::size_t> offsets) {
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) ranges.emplace_back(offsets[i], offsets[i] + counts[i]);
  }
  std::ranges::sort(ranges);
  return std::ranges::adjacent_find(ranges, [](auto low, auto high) { return low.second > high.first; }) !=
         ranges.end();
}

}  // namespace

Layout::Layout(const detail::Integers& counts, const detail::Integers& offsets) {
  const std::size_t blocks = counts.size();
  if (offsets && offsets.size() != blocks) {
    detail::fail(ErrorCode::invalid_argument, "Layout: there are ", blocks, " counts but ", offsets.size(), " offsets");
  }
  Data data{std::vector<std::size_t>(2 * blocks)};
  bool in_order = true;
  for (std::size_t i = 0; i < blocks; ++i) {
    const Count count = counts[i];
    const Count offset = offsets ? offsets[i] : data.total;
    if (std::max({count.value(), offset.value(), data.total + count.value()}) > detail::largest_size) {
      detail::fail(ErrorCode::out_of_range, "Layout: block ", i, " has ", count, " elements at offset ", offset);
    }
    data.numbers[i] = count.value();
    data.numbers[blocks + i] = offset.value();
    if (count.value() == 0) continue;
    in_order = in_order && offset.value() >= data.reach;
    data.total += count.value();
    data.reach = std::max(data.reach, offset.value() + count.value());
  }
  data.overlaps = !in_order && any_overlap(std::span{data.numbers}.first(blocks), std::span{data.numbers}.last(blocks));
  data_ = std::make_shared<const Data>(std::move(data));
}

}  // namespace mullion
