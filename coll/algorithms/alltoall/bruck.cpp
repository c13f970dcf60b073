#include <utility>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// A block for the rank d ahead makes one hop for each bit of d: ceil(log2 P) steps of about P/2 blocks. Best for small
// data on many ranks.
void bruck(Schedule& s) {
  Blocks held = blocks_from(s, s.rank(), s.size(), [&](int rank) { return s.input_block(rank); });
  const Blocks spare = s.scratch(held);
  s.step().read(held.front()).write(s.output_block(s.rank()));
  if (s.in_place()) s.step().read(std::exchange(held, spare)).write(spare);
  relay_by_bits(s, held, spare, blocks_from(s, 0, s.size(), [&](int hops) { return s.output_block(s.behind(hops)); }));
}

void bruck_cost(const Estimate& e) { relay_by_bits_cost(e); }

}  // namespace mullion::detail::algorithms::alltoall
