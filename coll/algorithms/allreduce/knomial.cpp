#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"

namespace mullion::detail::algorithms::allreduce {

// Recursive multiplying: ceil(log_k P) steps of n(k-1) elements, and two more for extra ranks. Best for small data with
// one rank on each node.
void knomial(Schedule& s) { recursive_exchange(s, s.input(), s.output()); }

void knomial_cost(const Estimate& e) { recursive_exchange_cost(e); }

}  // namespace mullion::detail::algorithms::allreduce
