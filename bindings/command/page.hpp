#pragma once

#include <span>
#include <string>

#include "bindings/command/draw/pictures.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::command {

/// All that is needed to judge these timings from afar: the machine, its topology, the MPI and the settings, and each
/// cell beside what the cost model expects. It names no host, user or folder.
std::string page_for(detail::TeamState& world, std::span<const Timing> timings);

}  // namespace mullion::command
