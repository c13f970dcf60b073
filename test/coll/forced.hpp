#pragma once

#include "coll/algorithms/catalogue.hpp"
#include "coll/engine.hpp"
#include "test/support/model.hpp"

namespace mullion::test {

/// Runs a call under the given algorithm and parameters.
template <class T>
void run_forced(const Team& team, const detail::Selection& selection, std::span<T> input, std::span<T> output,
                const detail::Particulars& particulars, bool in_place = false) {
  using namespace detail;
  Engine& engine = Engine::of(TeamAccess::state_of(team));
  Extras extras;
  const Call call =
      check_arguments(selection.algorithm->collective, {view_of(input), view_of(output), particulars, in_place},
                      team.rank(), team.size(), &extras);
  engine.wait(engine.start({call, {}, engine.plans().make(call, extras, selection), extras.custom}));
}

}  // namespace mullion::test
