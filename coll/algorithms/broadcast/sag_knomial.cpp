#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// A scatter down a k-nomial tree, then an allgather by multiplying: 2 ceil(log_k P) levels, and no rank receives
// anything twice. Best for medium data with one rank on each node.
void sag_knomial(Schedule& s) {
  const Exchange exchange = exchange_of(s);
  const Blocks parts = parts_of(s.output(), exchange);
  if (s.is_root()) s.step().read(parts_of(s.input(), exchange)).write(parts);
  for (std::size_t i = exchange.levels().size(); i-- > 0 && !exchange.host();) {
    const Exchange::Level level = exchange.levels()[i];
    if (exchange.member() % level.stride != 0) continue;  // its turn comes at a lower level
    if (exchange.place(level) != 0) {
      s.step()
          .from(exchange.rank_of(exchange.at_place(level, 0)))
          .write(exchange.below(level, exchange.member(), parts));
      continue;
    }
    for (int place = 1; place < level.width; ++place) {
      const int child = exchange.at_place(level, place);
      s.step().read(exchange.below(level, child, parts)).to(exchange.rank_of(child));
    }
  }
  gather_by_multiplying(s, exchange, parts, Scattered::yes);
  serve_guests(s, exchange, parts);
}

void sag_knomial_cost(const Estimate& e) {
  subtrees_cost(e.of_blocks(e.bytes() / e.ranks()));
  multiplying_cost(e, e.bytes());
  guests_cost(e, e.bytes());
}

}  // namespace mullion::detail::algorithms::broadcast
