#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// In turn i, the ranks that add up to i swap blocks: P - 1 messages, each block sent once. Best on a node, and for
// large data. A small team sends its empty blocks too, so that a count of 0 is checked like any other.
void pairwise(Schedule& s) {
  constexpr int most_ranks_to_send_empty_blocks = 32;
  const bool sends_all = s.size() <= most_ranks_to_send_empty_blocks;
  swap_in_pairs(s, [&](int /*peer*/, const Block& block) { return sends_all || block.count > 0; });
}

void pairwise_cost(const Estimate& e) { each_to_each_cost(e); }

}  // namespace mullion::detail::algorithms::alltoall
