#include <utility>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// A block for the rank d ahead makes one hop for each bit of d: ceil(log2 P) steps of about P/2 blocks. Best for small
// data on many ranks.
void bruck(Schedule& s) {
  Blocks held = blocks_from(s, s.rank(), s.size(), [&](int rank) { return s.input_block(rank); });
  s.step().read(held.front()).write(s.output_block(s.rank()));
  if (s.in_place()) {
    const Blocks copies = s.scratch(held);
    s.step().read(std::exchange(held, copies)).write(copies);
  }
  relay_by_bits(s, held, blocks_from(s, 0, s.size(), [&](int hops) { return s.output_block(s.behind(hops)); }));
}

void bruck_cost(const Estimate& e) { relay_by_bits_cost(e); }

}  // namespace mullion::detail::algorithms::alltoall
