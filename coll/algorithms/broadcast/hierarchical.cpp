#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// A k-nomial tree over the nodes, then one on each node. Best for small data on several nodes.
void hierarchical(Schedule& s) {
  if (auto leaders = s.across_nodes()) knomial(*leaders);
  broadcast_on_node(s, s.output());
}

}  // namespace mullion::detail::algorithms::broadcast
