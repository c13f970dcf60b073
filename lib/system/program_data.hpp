#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace mullion::detail {

/// Where the executable's global and static data lie in this process. Those of its libraries are not among them.
struct ProgramData {
  static ProgramData find();

  std::vector<std::span<std::byte>> variables;  ///< Each begins at a page.
  std::vector<std::span<std::byte>> constants;  ///< as in the file, and so the same in every process
};

}  // namespace mullion::detail
