#include <mullion/section.hpp>

#include <algorithm>
#include <vector>

#include "lib/limits.hpp"
#include "lib/text.hpp"

namespace mullion {
namespace {

using detail::fail;
using detail::largest_size;

std::size_t checked(const char* what, Count number) {
  if (number.value() > largest_size) fail(ErrorCode::out_of_range, "Section: ", what, " is ", number);
  return number.value();
}

std::size_t product(std::size_t a, std::size_t b) {
  if (b != 0 && a > largest_size / b) {
    fail(ErrorCode::out_of_range, "Section: ", a, " times ", b, " elements are more than an address space holds");
  }
  return a * b;
}

}  // namespace

Section::Section(Count offset, std::span<const Dimension> dimensions) : offset_(checked("the offset", offset)) {
  if (dimensions.size() > most_dimensions) {
    fail(ErrorCode::out_of_range, "Section: ", dimensions.size(), " dimensions are more than ", most_dimensions);
  }
  std::size_t first = most_dimensions;
  for (std::size_t i = dimensions.size(); i-- > 0;) {
    checked("a stride", dimensions[i].stride);
    size_ = product(size_, checked("a count", dimensions[i].count));
    if (dimensions[i].count.value() != 1) dimensions_[--first] = dimensions[i];
  }
  if (size_ == 0) {
    reach_ = 0;
    return;
  }

  auto by_stride = dimensions_;
  std::ranges::sort(by_stride, {}, [](const Dimension& dimension) { return dimension.stride.value(); });
  for (const auto& [count, stride] : by_stride) {
    if (count.value() > 1 && stride.value() < reach_) {
      fail(ErrorCode::invalid_argument, "Section: steps of ", stride, " elements overlap, since each covers ", reach_);
    }
    reach_ += product(count.value() - 1, stride.value());
  }
}

Section Section::box(std::initializer_list<Count> extents, std::initializer_list<Count> start,
                     std::initializer_list<Count> counts) {
  return box_of(detail::Integers{extents}, detail::Integers{start}, detail::Integers{counts});
}

Section Section::box_of(const detail::Integers& extents, const detail::Integers& start,
                        const detail::Integers& counts) {
  if (start.size() != extents.size() || counts.size() != extents.size()) {
    fail(ErrorCode::invalid_argument, "Section::box: there are ", extents.size(), " extents, but ", start.size(),
         " starts and ", counts.size(), " counts");
  }
  std::vector<Dimension> dimensions(extents.size());
  std::size_t offset = 0;
  std::size_t stride = 1;
  for (std::size_t i = extents.size(); i-- > 0;) {
    const std::size_t extent = checked("an extent", extents[i]);
    const Count first = start[i];
    const Count count = counts[i];
    if (first.value() > extent || count.value() > extent - first.value()) {
      fail(ErrorCode::out_of_range, "Section::box: ", count, " elements from ", first, " on would lie outside the ",
           extent, " of dimension ", i);
    }
    dimensions[i] = {count, stride};
    offset += product(first.value(), stride);
    stride = product(stride, extent);
  }
  return {offset, dimensions};
}

}  // namespace mullion
