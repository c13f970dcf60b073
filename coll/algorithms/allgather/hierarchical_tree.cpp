#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allgather {

// A gather by nodes to the first rank, and a broadcast by nodes: the fewest messages between nodes. Best for small data
// where ranks take turns on cores.
void hierarchical_tree(Schedule& s) {
  gather_by_nodes(s);
  broadcast_by_nodes(s, blocks_from(s, 0, s.size(), [&](int rank) { return s.output_block(rank); }));
}

void hierarchical_tree_cost(const Estimate& e) {
  gather::hierarchical_cost(e);
  broadcast::hierarchical_cost(e.of_blocks(e.ranks() * e.bytes()));
  e.add({.steps = 0, .messages = 0, .blocks = 2 * e.ranks()});
}

}  // namespace mullion::detail::algorithms::allgather
