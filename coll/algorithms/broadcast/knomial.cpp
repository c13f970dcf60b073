#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// Down a k-nomial tree: ceil(log_k P) steps. Best for small data on a large node.
void knomial(Schedule& s) { broadcast_down(s, knomial_tree(s, s.radix()), s.input(), s.output()); }

void knomial_cost(const Estimate& e) { down_tree_cost(e, e.radix()); }

}  // namespace mullion::detail::algorithms::broadcast
