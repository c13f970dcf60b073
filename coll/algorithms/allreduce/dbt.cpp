#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// Each half up and down one of two binary trees: 2 log2 P steps, and no rank sends more than 2n elements. Best for
// large data on very many nodes of one rank each.
void dbt(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    const Tree tree = double_tree(lane.rank(), lane.size(), which);
    reduce_up(lane, tree, half(lane.input()), half(lane.output()));
    broadcast_down(lane, tree, half(lane.output()), half(lane.output()));
  });
}

void dbt_cost(const Estimate& e) {
  double_tree_cost(e);
  double_tree_cost(e);
}

}  // namespace mullion::detail::algorithms::allreduce
