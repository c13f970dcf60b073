#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce {

// Up the binomial tree of rank 0, and from there to the root: ceil(log2 P) + 1 steps of n elements, in the fixed order.
void in_order(Schedule& s) {
  const Tree tree = knomial_tree(s.rank(), s.size(), 0, 2);
  StepBuilder step = s.step().read(s.input()).from(tree.children);
  if (tree.parent) {
    step.to(*tree.parent);
  } else {
    s.is_root() ? step.write(s.output()) : step.to(s.root());
  }
  if (tree.parent && s.is_root()) s.step().from(0).write(s.output());
}

void in_order_cost(const Estimate& e) {
  up_tree_cost(e, 2);
  e.add({.size = e.bytes(), .total = e.bytes()});
}

}  // namespace mullion::detail::algorithms::reduce
