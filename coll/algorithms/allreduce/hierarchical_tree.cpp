#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allreduce {

// Up a tree on each node and one over the nodes, and down both again: the fewest messages between nodes. Best for small
// data where ranks take turns on cores.
void hierarchical_tree(Schedule& s) {
  reduce::hierarchical(s);
  broadcast_by_nodes(s, {s.output()});
}

void hierarchical_tree_cost(const Estimate& e) {
  reduce::hierarchical_cost(e);
  broadcast::hierarchical_cost(e);
}

}  // namespace mullion::detail::algorithms::allreduce
