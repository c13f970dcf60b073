#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::barrier {

// Up a tree on each node, dissemination among the leaders, and down again. Best on several nodes.
void hierarchical(Schedule& s) {
  Schedule node = s.node();
  const Tree tree = tree_on(node);
  node.step().from(tree.children);
  if (tree.parent) {
    node.step().to(*tree.parent);
    node.step().from(*tree.parent);
  }
  if (auto leaders = s.across_nodes()) dissemination(*leaders);
  node.step().to(tree.children);
}

void hierarchical_cost(const Estimate& e) {
  up_node_cost(e);
  dissemination_cost(e.across_nodes());
  down_node_cost(e);
}

}  // namespace mullion::detail::algorithms::barrier
