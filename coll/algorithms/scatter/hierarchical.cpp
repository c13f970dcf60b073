#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/subtrees.hpp"

namespace mullion::detail::algorithms::scatter {

// Down a k-nomial tree over the nodes, and down each node's tree: one message enters each node, socket and cache. Best
// for small data on several nodes.
void hierarchical(Schedule& s) {
  scatter_down(s, Subtree::by_nodes(s),
               [&](int rank) { return s.is_root() ? s.input_block(rank) : s.scratch(s.output()); });
}

void hierarchical_cost(const Estimate& e) {
  blocks_by_nodes_cost(e);
  blocks_on_node_cost(e);
}

}  // namespace mullion::detail::algorithms::scatter
