#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// Each rank combines one block from all, and gives it to all: two steps, 2n(P-1)/P elements received. Best for large
// data on a node.
void two_shot(Schedule& s) {
  scatter_and_combine(s).write(s.output_block(s.rank())).to_all_others().by_put();
  receive_all_blocks(s);
}

void two_shot_cost(const Estimate& e) {
  each_to_each_cost(e.of_blocks(e.bytes() / e.ranks()));
  all_blocks_cost(e.of_blocks(e.bytes() / e.ranks()));
}

}  // namespace mullion::detail::algorithms::allreduce
