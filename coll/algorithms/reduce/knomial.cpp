#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce {

// Up a k-nomial tree: ceil(log_k P) steps of n elements. Best for small data with one rank on each node.
void knomial(Schedule& s) { reduce_up(s, knomial_tree(s, s.radix()), s.input(), s.output()); }

void knomial_cost(const Estimate& e) { up_tree_cost(e, e.radix()); }

}  // namespace mullion::detail::algorithms::reduce
