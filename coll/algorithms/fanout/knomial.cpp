#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::fanout {

// A signal down a k-nomial tree: ceil(log_k P) steps.
void knomial(Schedule& s) {
  const Tree tree = knomial_tree(s, s.radix());
  StepBuilder step = s.step().to(tree.children);
  if (tree.parent) step.from(*tree.parent);
}

void knomial_cost(const Estimate& e) { down_tree_cost(e, e.radix()); }

}  // namespace mullion::detail::algorithms::fanout
