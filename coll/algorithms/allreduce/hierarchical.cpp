#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// Up a k-nomial tree on each node, recursive multiplying among the leaders, and down again. Best for small data on
// many ranks.
void hierarchical(Schedule& s) {
  const Block sum = reduce_on_node(s, s.input());
  if (auto leaders = s.across_nodes()) recursive_exchange(*leaders, sum, s.output());
  broadcast_on_node(s, s.output());
}

}  // namespace mullion::detail::algorithms::allreduce
