#pragma once

#include <string>

#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Collective. Finds out where the ranks run and which of them can share memory, and notes that in the context.
/// Messages call the team `name`.
void find_places(TeamContext& context, std::string name);

}  // namespace mullion::detail
