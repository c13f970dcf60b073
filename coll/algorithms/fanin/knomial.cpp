#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::fanin {

// A signal up a k-nomial tree: ceil(log_k P) steps.
void knomial(Schedule& s) {
  const Tree tree = knomial_tree(s, s.radix());
  StepBuilder step = s.step().from(tree.children);
  if (tree.parent) step.to(*tree.parent);
}

void knomial_cost(const Estimate& e) { up_tree_cost(e, e.radix()); }

}  // namespace mullion::detail::algorithms::fanin
