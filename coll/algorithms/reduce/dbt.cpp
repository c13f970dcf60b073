#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce {

// Each half up one of two binary trees: log2 P steps, and no rank receives more than n. Best for large data on a node.
void dbt(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    reduce_up(lane, rooted_double_tree(lane.rank(), lane.size(), lane.root(), which), half(lane.input()),
              half(lane.output()));
  });
}

void dbt_cost(const Estimate& e) { double_tree_cost(e); }

}  // namespace mullion::detail::algorithms::reduce
