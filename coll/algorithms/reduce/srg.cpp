#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::reduce {

// A reduce-scatter by recursive dividing, then a gather up a k-nomial tree: 2 ceil(log_k P) levels, and all ranks share
// the arithmetic. Best for medium data with one rank on each node.
void srg(Schedule& s) {
  const KnomialPattern pattern = pattern_of(s);
  const Blocks inputs = parts_of(s.input(), pattern);
  const Blocks results = s.is_root() ? parts_of(s.output(), pattern) : s.scratch(inputs);
  combine_by_dividing(s, pattern, inputs, {results[at(pattern.member())]});
  if (pattern.proxy()) return;
  for (const KnomialPattern::Level level : pattern.levels()) {
    if (pattern.place(level) != 0) {
      s.step().read(pattern.below(level, pattern.member(), results)).to(pattern.rank_of(pattern.at_place(level, 0)));
      return;
    }
    for (int place = 1; place < level.width; ++place) {
      const int child = pattern.at_place(level, place);
      s.step().from(pattern.rank_of(child)).write(pattern.below(level, child, results));
    }
  }
}

void srg_cost(const Estimate& e) {
  dividing_cost(e, e.bytes());
  subtrees_cost(e.of_blocks(e.bytes() / e.ranks()), e.radix());
}

}  // namespace mullion::detail::algorithms::reduce
