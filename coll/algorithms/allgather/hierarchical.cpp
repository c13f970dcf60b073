#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allgather {

// Each leader collects its node's blocks, the leaders double what they have, and all goes down each node's tree. A
// block enters each node once. Best for small data on many nodes.
void hierarchical(Schedule& s) {
  const auto out = [&](int rank) { return s.output_block(rank); };
  const std::span<const int> neighbours = s.shape().node_ranks(s.rank());
  if (auto leaders = s.across_nodes()) {
    s.step().read(s.input()).write(out(s.rank()));
    for (const int rank : neighbours.subspan(1)) s.step().from(rank).write(out(rank));
    gather_by_doubling(*leaders, [&](int node) { return blocks_on(s, node, out); });
  } else {
    s.step().read(s.input()).to(neighbours.front());
  }
  broadcast_on_node(s, blocks_from(s, 0, s.size(), out));
}

void hierarchical_cost(const Estimate& e) {
  const Estimate node = e.node();
  gather::linear_cost(node);
  gather_by_doubling_cost(e.across_nodes(), node.ranks());
  down_node_cost(e.of_blocks(e.ranks() * e.bytes()));
  node.add({.steps = 0, .messages = 0, .blocks = 2 * e.ranks()});
}

}  // namespace mullion::detail::algorithms::allgather
