#pragma once

#include "coll/algorithms/catalogue.hpp"
#include "coll/engine.hpp"
#include "test/support/model.hpp"

namespace mullion::test {

inline detail::Engine& engine_of(const Team& team) { return detail::Engine::of(detail::TeamAccess::state_of(team)); }

/// Queues a call under the given algorithm, or else the default, and returns its number.
template <class T>
std::uint64_t start(const Team& team, const Case& call, std::span<T> input, std::span<T> output,
                    detail::Schedule::Recipe algorithm = nullptr, Op op = Op::sum) {
  const detail::Arguments arguments{detail::view_of(input), detail::view_of(output), op, call.root, call.in_place};
  return engine_of(team).start(detail::check_arguments(call.collective, arguments, team.rank(), team.size()),
                               algorithm);
}

}  // namespace mullion::test
