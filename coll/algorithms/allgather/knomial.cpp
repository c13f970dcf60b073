#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Recursive multiplying: ceil(log_k P) steps in which a rank gives all that it has to k - 1 others, and two more for
// extra ranks. Best for small data where P is a power of k.
void knomial(Schedule& s) {
  const KnomialPattern pattern = pattern_of(s);
  Blocks blocks = blocks_from(s, 0, s.size(), [&](int rank) { return s.output_block(rank); });
  StepBuilder own = s.step().read(s.input()).write(s.output_block(s.rank()));
  const std::optional<int> extra = pattern.proxy() ? s.rank() : pattern.extra();
  if (const std::optional<int> proxy = pattern.proxy()) {
    own.to(*proxy);
  } else if (extra) {
    s.step().from(*extra).write(s.output_block(*extra));
  }
  gather_by_multiplying(s, pattern, blocks);
  if (extra) blocks.erase(blocks.begin() + *extra);
  serve_extras(s, pattern, blocks);
}

void knomial_cost(const Estimate& e) {
  extras_cost(e, e.bytes());
  multiplying_cost(e, e.ranks() * e.bytes());
  extras_cost(e, e.ranks() * e.bytes());
}

}  // namespace mullion::detail::algorithms::allgather
