#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// A reduce-scatter and an allgather around a ring: 2(P-1) steps, 2n(P-1)/P elements sent. Best for very large data
// with one rank on each node.
void ring(Schedule& s) {
  combine_around_ring(s).write(s.output_block(s.rank())).to(s.ahead(1));
  pass_around_ring(s);
}

void ring_cost(const Estimate& e) {
  around_ring_cost(e.of_blocks(e.bytes() / e.ranks()));
  around_ring_cost(e.of_blocks(e.bytes() / e.ranks()));
}

}  // namespace mullion::detail::algorithms::allreduce
