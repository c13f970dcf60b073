#pragma once

#include "coll/engine.hpp"
#include "rma/team/pending_call.hpp"

namespace mullion::detail {

/// What a Request for the collective with this number holds. `handles` are taken only if it is still under way.
template <class Handles>
std::unique_ptr<Pending> pending_unless_complete(TeamState& team, std::uint64_t number, Handles&& handles) {
  Engine& engine = Engine::of(team);
  return engine.has_completed(number) ? nullptr : make_pending(team, engine, number, std::forward<Handles>(handles));
}

}  // namespace mullion::detail
