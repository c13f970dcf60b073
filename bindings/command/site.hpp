#pragma once

#include <mpi.h>
#include <mullion/team.hpp>

#include <array>
#include <string>

#include "bindings/command/terminal.hpp"
#include "lib/kernels/kernels.hpp"
#include "rma/team/team_state.hpp"

// What the subcommands under a launcher say of where they run.
namespace mullion::command {

inline detail::TeamContext& context_of(const Team& team) { return detail::TeamAccess::state_of(team).context; }

/// "Open MPI v4.1.4"
inline std::string mpi_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  std::string line = first_line(version.data());
  constexpr std::string_view filler = " Version:";
  if (const std::size_t at = line.find(filler); at != std::string::npos) line.erase(at, filler.size());
  return line.substr(0, line.find(','));
}

inline std::string_view simd_name() {
  const std::string_view target = detail::kernels().target;
  return target.starts_with("AVX3") ? "AVX-512" : target;
}

/// "8 ranks on 2 nodes"
inline std::string shape_text(const detail::Shape& shape) {
  return counted(detail::at(shape.size()), "rank") + " on " + counted(detail::at(shape.nodes()), "node");
}

}  // namespace mullion::command
