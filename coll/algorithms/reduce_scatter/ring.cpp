#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// Each block travels once around a ring: P - 1 steps of one block. Best for large data on several nodes.
void ring(Schedule& s) { combine_around_ring(s).write(s.output()); }

void ring_cost(const Estimate& e) { around_ring_cost(e); }

}  // namespace mullion::detail::algorithms::reduce_scatter
