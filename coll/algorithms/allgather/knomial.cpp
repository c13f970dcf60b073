#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Recursive multiplying: ceil(log_k P) steps in which a rank gives all that it has to k - 1 others, and two more for
// guests. Best for small data where P is a power of k.
void knomial(Schedule& s) {
  const Exchange exchange = exchange_of(s);
  Blocks blocks = blocks_from(s, 0, s.size(), [&](int rank) { return s.output_block(rank); });
  StepBuilder own = s.step().read(s.input()).write(s.output_block(s.rank()));
  const std::optional<int> guest = exchange.host() ? s.rank() : exchange.guest();
  if (const std::optional<int> host = exchange.host()) {
    own.to(*host);
  } else if (guest) {
    s.step().from(*guest).write(s.output_block(*guest));
  }
  gather_by_multiplying(s, exchange, blocks);
  if (guest) blocks.erase(blocks.begin() + *guest);
  serve_guests(s, exchange, blocks);
}

void knomial_cost(const Estimate& e) {
  guests_cost(e, e.bytes());
  multiplying_cost(e, e.ranks() * e.bytes());
  guests_cost(e, e.ranks() * e.bytes());
}

}  // namespace mullion::detail::algorithms::allgather
