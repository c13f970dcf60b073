#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce {

// A reduce-scatter by recursive dividing, then a gather up a k-nomial tree: 2 ceil(log_k P) levels, and all ranks share
// the arithmetic. Best for medium data with one rank on each node.
void srg(Schedule& s) {
  const Exchange exchange = exchange_of(s);
  const Blocks inputs = parts_of(s.input(), exchange);
  const Blocks results = s.is_root() ? parts_of(s.output(), exchange) : s.scratch(inputs);
  combine_by_dividing(s, exchange, inputs, {results[at(exchange.member())]});
  if (exchange.host()) return;
  for (const Exchange::Level level : exchange.levels()) {
    if (exchange.place(level) != 0) {
      s.step()
          .read(exchange.below(level, exchange.member(), results))
          .to(exchange.rank_of(exchange.at_place(level, 0)));
      return;
    }
    for (int place = 1; place < level.width; ++place) {
      const int child = exchange.at_place(level, place);
      s.step().from(exchange.rank_of(child)).write(exchange.below(level, child, results));
    }
  }
}

void srg_cost(const Estimate& e) {
  dividing_cost(e, e.bytes());
  subtrees_cost(e.of_blocks(e.bytes() / e.ranks()));
}

}  // namespace mullion::detail::algorithms::reduce
