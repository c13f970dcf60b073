#include "lib/kernels/strided.hpp"

#include <mullion/detail/remote.hpp>

#include <algorithm>
#include <cstring>

#include "lib/kernels/kernels.hpp"

namespace mullion::detail {
namespace {

// A section's last dimension, with steps in bytes.
struct StridedRow {
  std::size_t count;
  std::size_t to_step;
  std::size_t from_step;
  std::size_t element_size;

  void copy(std::byte* to, const std::byte* from) const {
    if (to_step == element_size && from_step == element_size) return move_bytes(to, from, count * element_size);
    const auto each = [&, *this](std::size_t bytes) {
      for (std::size_t i = 0; i < count; ++i) std::memmove(to + i * to_step, from + i * from_step, bytes);
    };
    // With a constant size, an element is one load and one store.
    if (element_size == 8) return each(8);
    if (element_size == 4) return each(4);
    each(element_size);
  }
};

}  // namespace

void move_bytes(void* to, const void* from, std::size_t bytes) {
  auto* const target = static_cast<std::byte*>(to);
  const auto* const source = static_cast<const std::byte*>(from);
  if (overlap({target, bytes}, {source, bytes})) {
    std::memmove(target, source, bytes);
  } else {
    copy_bytes(target, source, bytes);
  }
}

Section packed(const Section& section, std::size_t offset) {
  auto dimensions = section.dimensions();
  std::size_t stride = 1;
  for (std::size_t i = dimensions.size(); i-- > 0;) {
    dimensions[i].stride = stride;
    stride *= dimensions[i].count.value();
  }
  return {offset, dimensions};
}

bool same_shape(const Section& a, const Section& b) {
  const auto count = [](const Section::Dimension& dimension) { return dimension.count.value(); };
  return std::ranges::equal(a.dimensions(), b.dimensions(), {}, count, count);
}

void copy_section(std::byte* to, const Section& to_section, const std::byte* from, const Section& from_section,
                  std::size_t element_size) {
  const auto count = [&](std::size_t dimension) { return to_section.dimensions()[dimension].count.value(); };
  const auto step = [&](const Section& section, std::size_t dimension) {
    return section.dimensions()[dimension].stride.value() * element_size;
  };
  const StridedRow row{count(3), step(to_section, 3), step(from_section, 3), element_size};
  for (std::size_t i = 0; i < count(0); ++i) {
    for (std::size_t j = 0; j < count(1); ++j) {
      for (std::size_t k = 0; k < count(2); ++k) {
        const auto start = [&](const Section& s) { return i * step(s, 0) + j * step(s, 1) + k * step(s, 2); };
        row.copy(to + start(to_section), from + start(from_section));
      }
    }
  }
}

}  // namespace mullion::detail
