#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"

namespace mullion::detail::algorithms::allreduce {

// A reduce-scatter by recursive dividing, then an allgather by multiplying: 2 ceil(log_k P) levels, and under 2n
// elements sent, besides n to and from a guest. Best for medium data with one rank on each node.
void sra_knomial(Schedule& s) {
  const Exchange exchange = exchange_of(s);
  const Blocks outputs = parts_of(s.output(), exchange);
  combine_by_dividing(s, exchange, parts_of(s.input(), exchange), {outputs[at(exchange.member())]});
  gather_by_multiplying(s, exchange, outputs);
  serve_guests(s, exchange, outputs);
}

void sra_knomial_cost(const Estimate& e) {
  dividing_cost(e, e.bytes());
  multiplying_cost(e, e.bytes());
  guests_cost(e, e.bytes());
}

}  // namespace mullion::detail::algorithms::allreduce
