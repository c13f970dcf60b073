#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allreduce {

// All send everything to all, and each combines in rank order: one step, n(P-1) elements received. Best for small data
// on a small node, and for two ranks.
void linear(Schedule& s) {
  s.step().read(s.input()).to_all_others();
  s.step().from_all(s.input()).write(s.output());
}

void linear_cost(const Estimate& e) { all_blocks_cost(e); }

}  // namespace mullion::detail::algorithms::allreduce
