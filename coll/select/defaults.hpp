#pragma once

#include <cstddef>
#include <vector>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail {

/// By default, calls of fewer bytes go over the board in one step. 0 if none do.
std::size_t direct_limit_of(Collective collective, const Shape& shape);

/// Other calls of fewer bytes than this go over it by steps.
std::size_t steps_limit_of(Collective collective, const Shape& shape);

/// The default algorithm of such a call, and empty for any other.
std::optional<Schedule::Recipe> steps_on_board(Collective collective, const Shape& shape, std::size_t bytes);

/// What the cost model expects of a call whose signature has `bytes`.
Estimate::Totals predict(const Algorithm& algorithm, const Shape& shape, std::size_t bytes,
                         const Machine& machine = reference_machine);

/// How an algorithm stands for some call.
struct Rating {
  const Algorithm* algorithm;
  Estimate::Totals cost;       ///< predicted
  bool measured_best;          ///< which counts for more than any prediction
  std::string_view objection;  ///< why it is passed over while another can serve; empty for none
};

/// Of all algorithms for such a call, best first. The first is its default.
std::vector<Rating> ratings(Collective collective, const Shape& shape, std::size_t bytes);

}  // namespace mullion::detail
