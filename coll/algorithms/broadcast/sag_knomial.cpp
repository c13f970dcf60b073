#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// A scatter down a k-nomial tree, then an allgather by multiplying: 2 ceil(log_k P) levels, and no rank receives
// anything twice. Best for medium data with one rank on each node.
void sag_knomial(Schedule& s) {
  const KnomialPattern pattern = pattern_of(s);
  const Blocks parts = parts_of(s.output(), pattern);
  if (s.is_root()) s.step().read(parts_of(s.input(), pattern)).write(parts);
  for (std::size_t i = pattern.levels().size(); i-- > 0 && !pattern.proxy();) {
    const KnomialPattern::Level level = pattern.levels()[i];
    if (pattern.member() % level.stride != 0) continue;  // its turn comes at a lower level
    if (pattern.place(level) != 0) {
      s.step().from(pattern.rank_of(pattern.at_place(level, 0))).write(pattern.below(level, pattern.member(), parts));
      continue;
    }
    for (int place = 1; place < level.width; ++place) {
      const int child = pattern.at_place(level, place);
      s.step().read(pattern.below(level, child, parts)).to(pattern.rank_of(child));
    }
  }
  gather_by_multiplying(s, pattern, parts, Scattered::yes);
  serve_extras(s, pattern, parts);
}

void sag_knomial_cost(const Estimate& e) {
  subtrees_cost(e.of_blocks(e.bytes() / e.ranks()), e.radix());
  multiplying_cost(e, e.bytes());
  extras_cost(e, e.bytes());
}

}  // namespace mullion::detail::algorithms::broadcast
