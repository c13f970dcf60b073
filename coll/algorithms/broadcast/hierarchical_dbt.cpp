#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::broadcast {

// Two binary trees over the nodes, then down each node's tree. Best for large data on several nodes.
void hierarchical_dbt(Schedule& s) {
  if (auto leaders = s.across_nodes()) dbt(*leaders);
  on_both_lanes(s, [](Schedule& lane, Lane /*which*/, auto half) { broadcast_on_node(lane, {half(lane.output())}); });
}

void hierarchical_dbt_cost(const Estimate& e) {
  dbt_cost(e.across_nodes());
  down_node_cost(e);
  second_lane_cost(e);
}

}  // namespace mullion::detail::algorithms::broadcast
