#pragma once

#include <string>

#include "rma/team/roster.hpp"

namespace mullion::detail {

/// Collective. Finds out where the ranks run and which of them can share memory, and notes that in the roster.
/// Messages call the team `name`.
void find_places(Roster& roster, std::string name);

}  // namespace mullion::detail
