#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allreduce {

// Up each node's tree, each half up and down a binary tree over the nodes, and down on each node. A node
// sends at most 2n elements. Best for large data on several nodes.
void hierarchical_dbt(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    const Block out = half(lane.output());
    const Block sum = reduce_on_node(lane, half(lane.input()));
    if (auto leaders = lane.across_nodes()) {
      const Tree tree = double_tree(leaders->rank(), leaders->size(), which);
      reduce_up(*leaders, tree, sum, out);
      broadcast_down(*leaders, tree, out, out);
    }
    broadcast_on_node(lane, {out});
  });
}

void hierarchical_dbt_cost(const Estimate& e) {
  up_node_cost(e);
  second_lane_cost(e);
  dbt_cost(e.across_nodes());
  down_node_cost(e);
  second_lane_cost(e);
}

}  // namespace mullion::detail::algorithms::allreduce
