#pragma once

#include <mullion/team.hpp>

#include <string>

#include "bindings/command/commands.hpp"
#include "bindings/command/terminal.hpp"

namespace mullion::command {

/// Collective. Measures the channels, the algorithms and the system's MPI on the ranks of `team`, and returns a section
/// of a tuning file. It takes one step of `progress`, and one for each cell.
std::string tuned_section(const Team& team, const Scope& scope, Noise noise, Progress& progress);

}  // namespace mullion::command
