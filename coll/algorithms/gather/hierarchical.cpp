#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::gather {

// Each leader collects its node's blocks, and they go up a k-nomial tree over the nodes: one message leaves each node.
// Best for small data on several nodes.
void hierarchical(Schedule& s) { gather_by_nodes(s); }

void hierarchical_cost(const Estimate& e) {
  linear_cost(e.node());
  blocks_by_nodes_cost(e);
}

}  // namespace mullion::detail::algorithms::gather
