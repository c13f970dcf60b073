#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::broadcast {

// A k-nomial tree over the nodes, then down each node's tree. Best for small data on several nodes.
void hierarchical(Schedule& s) {
  if (auto leaders = s.across_nodes()) knomial(*leaders);
  broadcast_on_node(s, {s.output()});
}

void hierarchical_cost(const Estimate& e) {
  knomial_cost(e.across_nodes());
  down_node_cost(e);
}

}  // namespace mullion::detail::algorithms::broadcast
