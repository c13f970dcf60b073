#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Each step doubles the blocks that a rank has: ceil(log2 P) steps, P - 1 blocks sent. Best for small data on many
// ranks.
void bruck(Schedule& s) {
  const auto out = [&](int rank) { return s.output_block(rank); };
  s.step().read(s.input()).write(out(s.rank()));
  for (int held = 1; held < s.size(); held *= 2) {
    const int count = std::min(held, s.size() - held);
    s.step().read(blocks_from(s, s.rank(), count, out)).to(s.behind(held));
    s.step().from(s.ahead(held)).write(blocks_from(s, s.ahead(held), count, out));
  }
}

}  // namespace mullion::detail::algorithms::allgather
