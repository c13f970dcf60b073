#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "rma/mpi/window.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Whether the team's regions are reached through MPI even if its nodes share their memory.
inline bool needs_windows(const TeamContext& context) {
  return context.shape.nodes() > 1 || (context.transport() == Transport::rma && context.size() > 1);
}

/// Collective. A window over the team, which tests false on all ranks if MPI refuses on any.
Window make_window(TeamContext& context, std::span<std::byte> memory);
Window make_dynamic_window(TeamContext& context);

/// The Error for `what`, which cannot do without one.
[[noreturn]] void fail_for_window(std::string_view what);

}  // namespace mullion::detail
