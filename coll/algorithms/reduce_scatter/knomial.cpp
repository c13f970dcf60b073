#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// Recursive dividing: ceil(log_k P) levels, and under P blocks sent. An extra rank sends all P to its proxy first. Best
// for small data where P is a power of k.
void knomial(Schedule& s) {
  const KnomialPattern pattern = pattern_of(s);
  const Blocks inputs = blocks_from(s, 0, s.size(), [&](int rank) { return s.input_block(rank); });
  const std::optional<int> extra = pattern.extra();
  if (!extra) return combine_by_dividing(s, pattern, inputs, {s.output()});

  const Blocks pair = s.scratch(Blocks{s.output(), s.output()});
  combine_by_dividing(s, pattern, inputs, pair);
  if (const std::optional<int> proxy = pattern.proxy()) {
    s.step().from(*proxy).write(s.output());
  } else {
    s.step().read(pair.back()).to(*extra);
    s.step().read(pair.front()).write(s.output());
  }
}

void knomial_cost(const Estimate& e) {
  dividing_cost(e, e.ranks() * e.bytes());
  extras_cost(e, e.bytes());
}

}  // namespace mullion::detail::algorithms::reduce_scatter
