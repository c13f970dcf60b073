#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// Each half down one of two binary trees: log2 P steps, and no rank sends more than n. Best for large data with one
// rank on each node.
void dbt(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    broadcast_down(lane, rooted_double_tree(lane.rank(), lane.size(), lane.root(), which), half(lane.input()),
                   half(lane.output()));
  });
}

void dbt_cost(const Estimate& e) { double_tree_cost(e); }

}  // namespace mullion::detail::algorithms::broadcast
