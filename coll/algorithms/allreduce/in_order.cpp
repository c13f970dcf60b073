#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// Up and down the binomial tree of rank 0: 2 ceil(log2 P) steps of n elements, in the fixed order.
void in_order(Schedule& s) {
  const Tree tree = knomial_tree(s, 2);
  reduce_up(s, tree, s.input(), s.output());
  broadcast_down(s, tree, s.output(), s.output());
}

void in_order_cost(const Estimate& e) {
  up_tree_cost(e, 2);
  down_tree_cost(e, 2);
}

}  // namespace mullion::detail::algorithms::allreduce
