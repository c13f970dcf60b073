#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// In turn i, the ranks that add up to i swap blocks: P - 1 messages, each block sent once. Best on a node, and for
// large data.
void pairwise(Schedule& s) {
  swap_in_pairs(s, [](int /*peer*/, const Block& block) { return block.count > 0; });
}

void pairwise_cost(const Estimate& e) { each_to_each_cost(e); }

}  // namespace mullion::detail::algorithms::alltoall
