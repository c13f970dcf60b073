#pragma once

#include <mullion/detail/region.hpp>

#include "rma/team/team_state.hpp"

// What every call of the public API passes through.
namespace mullion::detail {

void admit_new_thread();

/// An Error unless the program's level of MPI lets this thread call MPI, whether or not the call would.
inline void admit_thread() {
  if (!is_thread_admitted) [[unlikely]] {
    admit_new_thread();
  }
}

/// Runs `action`. If MPI fails or ordinary memory runs out, there is no telling how far it got, so that breaks the
/// team.
template <class Action>
decltype(auto) guarded(TeamState& team, Action action) {
  admit_thread();
  try {
    return action();
  } catch (...) {
    team.pass_on_failure();
  }
}

template <class Action>
decltype(auto) guarded(const Team& team, Action action) {
  return guarded(TeamAccess::state_of(team), action);
}

}  // namespace mullion::detail
