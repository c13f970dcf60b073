#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// Each block goes straight to its rank: one step, P - 1 blocks sent. Best on a node.
void linear(Schedule& s) { scatter_and_combine(s).write(s.output()); }

void linear_cost(const Estimate& e) { each_to_each_cost(e); }

}  // namespace mullion::detail::algorithms::reduce_scatter
