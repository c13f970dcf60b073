#pragma once

#include <string>

#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Collective. The ranks that are on this rank's machine.
std::vector<int> find_machine_ranks(MPI_Comm communicator);

/// Collective. Finds out where the ranks run and which of them can share memory, and notes that in the context.
/// Messages call the team `name`.
void find_places(TeamContext& context, const std::vector<int>& machine_ranks, std::string name);

}  // namespace mullion::detail
