#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::scatter {

// Down a k-nomial tree over the nodes, and then from each leader to its node's ranks: one message enters each node.
// Best for small data on several nodes.
void hierarchical(Schedule& s) {
  scatter_by_nodes(s, [&](int rank) { return s.input_block(rank); });
}

void hierarchical_cost(const Estimate& e) {
  blocks_by_nodes_cost(e);
  linear_cost(e.node());
}

}  // namespace mullion::detail::algorithms::scatter
