#pragma once

#include <mullion/detail/arguments.hpp>

#include <cstddef>

#include "lib/signature.hpp"

namespace mullion::detail {

/// A collective call whose arguments are known to be good. A buffer that this rank does not use may be anything. In
/// place, both point to the start of the one buffer.
struct Call {
  Signature signature;
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  bool in_place = false;
};

/// An Error if `arguments` do not fit each other or the team.
Call check_arguments(Collective collective, const Arguments& arguments, int rank, int ranks);

}  // namespace mullion::detail
