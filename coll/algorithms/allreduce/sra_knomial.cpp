#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"

namespace mullion::detail::algorithms::allreduce {

// A reduce-scatter by recursive dividing, then an allgather by multiplying: 2 ceil(log_k P) levels, and under 2n
// elements sent, besides n to and from an extra rank. Best for medium data with one rank on each node.
void sra_knomial(Schedule& s) {
  const KnomialPattern pattern = pattern_of(s);
  const Blocks outputs = parts_of(s.output(), pattern);
  combine_by_dividing(s, pattern, parts_of(s.input(), pattern), {outputs[at(pattern.member())]});
  gather_by_multiplying(s, pattern, outputs);
  serve_extras(s, pattern, outputs);
}

void sra_knomial_cost(const Estimate& e) {
  dividing_cost(e, e.bytes());
  multiplying_cost(e, e.bytes());
  extras_cost(e, e.bytes());
}

}  // namespace mullion::detail::algorithms::allreduce
