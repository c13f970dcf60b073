#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::reduce {

// Up each node's tree, then each half up a binary tree over the nodes. Best for large data on several
// nodes.
void hierarchical_dbt(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    const Block sum = reduce_on_node(lane, half(lane.input()));
    if (auto leaders = lane.across_nodes()) {
      reduce_up(*leaders, rooted_double_tree(leaders->rank(), leaders->size(), leaders->root(), which), sum,
                half(lane.output()));
    }
  });
}

void hierarchical_dbt_cost(const Estimate& e) {
  up_node_cost(e);
  second_lane_cost(e);
  dbt_cost(e.across_nodes());
}

}  // namespace mullion::detail::algorithms::reduce
