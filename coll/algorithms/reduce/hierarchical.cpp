#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce {

// Up a k-nomial tree on each node, then up one over the nodes. Best for small data on many ranks.
void hierarchical(Schedule& s) {
  const Block sum = reduce_on_node(s, s.input());
  if (auto leaders = s.across_nodes()) reduce_up(*leaders, knomial_tree(*leaders, s.radix()), sum, s.output());
}

}  // namespace mullion::detail::algorithms::reduce
