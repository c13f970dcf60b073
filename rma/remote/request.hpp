#pragma once

#include <memory>

#include "rma/remote/operation.hpp"

namespace mullion::detail {

/// Runs or starts an operation on `part`. `buffer` and `flags` are other regions that it uses, or null. Returns null
/// unless it is nonblocking.
std::unique_ptr<Pending> perform(const Part& part, const std::shared_ptr<Operation>& operation, Mode mode,
                                 RegionBase* buffer, RegionBase* flags = nullptr);

}  // namespace mullion::detail
