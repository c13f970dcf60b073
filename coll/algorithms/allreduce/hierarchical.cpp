#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allreduce {

// Up each node's tree, recursive multiplying among the leaders, and down again. Best for small data on
// many ranks.
void hierarchical(Schedule& s) {
  const Block sum = reduce_on_node(s, s.input());
  if (auto leaders = s.across_nodes()) recursive_exchange(*leaders, sum, s.output());
  broadcast_on_node(s, {s.output()});
}

void hierarchical_cost(const Estimate& e) {
  up_node_cost(e);
  recursive_exchange_cost(e.across_nodes());
  down_node_cost(e);
}

}  // namespace mullion::detail::algorithms::allreduce
