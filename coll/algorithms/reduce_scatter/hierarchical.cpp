#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/subtrees.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// All blocks go up each node's tree and one over the nodes, and the first rank scatters their sums by nodes: two
// messages for each rank. Best for small data where ranks take turns on cores.
void hierarchical(Schedule& s) {
  const Blocks inputs = blocks_from(s, 0, s.size(), [&](int rank) { return s.input_block(rank); });
  Schedule node = s.node();
  Schedule way_back = s.on_lane(Lane::second);
  const Blocks sums = node.is_root() ? s.scratch(inputs) : Blocks{};
  reduce_up(node, tree_on(node), inputs, sums);
  if (auto leaders = s.across_nodes()) reduce_up(*leaders, knomial_tree(*leaders, s.radix()), sums, sums);
  scatter_down(way_back, Subtree::by_nodes(s),
               [&](int rank) { return s.is_root() ? sums[at(rank)] : s.scratch(s.output()); });
}

void hierarchical_cost(const Estimate& e) {
  reduce::hierarchical_cost(e.of_blocks(e.ranks() * e.bytes()));
  e.add({.steps = 0, .messages = 0, .blocks = 2 * e.ranks()});
  scatter::hierarchical_cost(e);
}

}  // namespace mullion::detail::algorithms::reduce_scatter
