#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bindings/command/commands.hpp"
#include "bindings/command/measure/cell.hpp"

// How `mullion bench` and `mullion tune` measure.
namespace mullion::command {

/// Makes one call.
using Runner = std::function<void(const bench::Cell::Arguments&)>;

Runner system_mpi();
Runner on_team(const Team& team);

/// Collective. Each runner's seconds for a call: the median of `rounds`, which they run by turns, of the slowest rank's
/// mean. All ranks get the same times. A wrong result is an Error.
std::vector<double> race(const Team& team, bench::Cell& cell, std::span<const Runner> runners, int rounds);

/// The sizes of a block, from 8 bytes in steps of eight, as far as `scope` and 64 MiB a buffer allow.
std::vector<std::size_t> sizes_for(const Scope& scope, Collective collective, int ranks);

std::size_t cells_in(const Scope& scope, int ranks);

}  // namespace mullion::command
