#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/subtrees.hpp"

namespace mullion::detail::algorithms::allgather {

// The blocks go up each node's tree, the leaders multiply what they have by k, and all goes down again. A block enters
// each node once. Best for small data on many nodes.
void hierarchical(Schedule& s) {
  const auto out = [&](int rank) { return s.output_block(rank); };
  gather_up(s, Subtree::on_node(s), out);
  if (auto leaders = s.across_nodes())
    gather_in_runs(*leaders, s.radix(), [&](int node) { return blocks_on(s, node, out); });
  broadcast_on_node(s, blocks_from(s, 0, s.size(), out));
}

void hierarchical_cost(const Estimate& e) {
  const Estimate node = e.node();
  blocks_on_node_cost(e);
  gather_in_runs_cost(e.across_nodes(), e.radix(), node.ranks());
  down_node_cost(e.of_blocks(e.ranks() * e.bytes()));
  node.add({.steps = 0, .messages = 0, .blocks = 2 * e.ranks()});
}

}  // namespace mullion::detail::algorithms::allgather
