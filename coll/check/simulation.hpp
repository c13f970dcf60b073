#pragma once

#include <map>
#include <span>
#include <vector>

#include "coll/check/symbols.hpp"
#include "coll/schedule/graph.hpp"
#include "coll/schedule/problem.hpp"

namespace mullion::detail {

struct Value {
  Symbols::Symbol symbol = 0;
  std::size_t count = 0;
  bool finished = false;  ///< a combination that has been rounded and divided
};

/// What one rank has after a simulated call.
struct RankResult {
  std::map<std::pair<Area, std::size_t>, Value> written;  ///< by area and offset
  std::vector<bool> heard_from;                           ///< through signals, directly or not
};

/// Runs one round of all ranks' plans on symbols, with as little as any channel provides: `fewest_slots`,
/// `fewest_credits`, a slot for every two-sided message, and every possible loan made as well. More can only let steps
/// run sooner, and a round that finishes leaves nothing behind for the next. So what finishes here finishes everywhere.
/// Throws FlawedSchedule.
std::vector<RankResult> simulate(const std::vector<StepGraph>& plans, std::span<const Problem> problems,
                                 Symbols& symbols);

}  // namespace mullion::detail
