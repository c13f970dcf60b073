#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// Two binary trees over the nodes, then a k-nomial one on each node. Best for large data on several nodes.
void hierarchical_dbt(Schedule& s) {
  if (auto leaders = s.across_nodes()) dbt(*leaders);
  on_both_lanes(s, [](Schedule& lane, Lane /*which*/, auto half) { broadcast_on_node(lane, half(lane.output())); });
}

}  // namespace mullion::detail::algorithms::broadcast
