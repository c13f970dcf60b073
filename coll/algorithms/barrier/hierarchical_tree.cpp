#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::barrier {

// Up a tree on each node and one over the nodes, and down both again: the fewest messages between nodes. Best where
// ranks take turns on cores.
void hierarchical_tree(Schedule& s) {
  const auto up_and_back = [](Schedule& view, const Tree& tree) {
    view.step().from(tree.children);
    if (!tree.parent) return;
    view.step().to(*tree.parent);
    view.step().from(*tree.parent);
  };
  Schedule node = s.node();
  const Tree on_node = tree_on(node);
  up_and_back(node, on_node);
  if (auto leaders = s.across_nodes()) {
    const Tree over_nodes = knomial_tree(*leaders, s.radix());
    up_and_back(*leaders, over_nodes);
    leaders->step().to(over_nodes.children);
  }
  node.step().to(on_node.children);
}

void hierarchical_tree_cost(const Estimate& e) { allreduce::hierarchical_tree_cost(e); }

}  // namespace mullion::detail::algorithms::barrier
