#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/subtrees.hpp"

namespace mullion::detail::algorithms::gather {

// Up each node's tree, and up a k-nomial tree over the nodes: one message leaves each cache, socket and node. Best for
// small data on several nodes.
void hierarchical(Schedule& s) {
  gather_up(s, Subtree::by_nodes(s),
            [&](int rank) { return s.is_root() ? s.output_block(rank) : s.scratch(s.input()); });
}

void hierarchical_cost(const Estimate& e) {
  blocks_on_node_cost(e);
  blocks_by_nodes_cost(e);
}

}  // namespace mullion::detail::algorithms::gather
