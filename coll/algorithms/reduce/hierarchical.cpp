#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::reduce {

// Up each node's tree, then up one over the nodes. Best for small data on many ranks.
void hierarchical(Schedule& s) {
  const Block sum = reduce_on_node(s, s.input());
  if (auto leaders = s.across_nodes()) reduce_up(*leaders, knomial_tree(*leaders, s.radix()), sum, s.output());
}

void hierarchical_cost(const Estimate& e) {
  up_node_cost(e);
  knomial_cost(e.across_nodes());
}

}  // namespace mullion::detail::algorithms::reduce
