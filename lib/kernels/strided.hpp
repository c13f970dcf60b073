#pragma once

#include <mullion/section.hpp>

#include <cstddef>

namespace mullion::detail {

/// Consecutive elements from `offset` on, in the shape of `section`.
Section packed(const Section& section, std::size_t offset = 0);

bool same_shape(const Section& a, const Section& b);

/// Copies between sections of the same shape. Each pointer is to its section's first element.
void copy_section(std::byte* to, const Section& to_section, const std::byte* from, const Section& from_section,
                  std::size_t element_size);

}  // namespace mullion::detail
