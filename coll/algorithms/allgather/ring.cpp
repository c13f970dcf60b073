#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Each block travels once around a ring: P - 1 steps of one block. Best for large data on several nodes.
void ring(Schedule& s) {
  s.step().read(s.input()).write(s.output_block(s.rank())).to(s.ahead(1));
  pass_around_ring(s);
}

void ring_cost(const Estimate& e) { around_ring_cost(e); }

}  // namespace mullion::detail::algorithms::allgather
