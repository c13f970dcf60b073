#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::barrier {

// Up a tree on each node, dissemination among the leaders, and down again. Best on several nodes.
void hierarchical(Schedule& s) {
  Schedule node = s.node();
  const Tree tree = knomial_tree(node, node_radix);
  node.step().from(tree.children);
  if (tree.parent) {
    node.step().to(*tree.parent);
    node.step().from(*tree.parent);
  }
  if (auto leaders = s.across_nodes()) dissemination(*leaders);
  node.step().to(tree.children);
}

}  // namespace mullion::detail::algorithms::barrier
