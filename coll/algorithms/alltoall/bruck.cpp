#include <utility>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// A block for the rank d ahead makes one hop for each bit of d: ceil(log2 P) steps of about P/2 blocks. Best for small
// data on many ranks.
void bruck(Schedule& s) {
  Blocks held = blocks_from(s, s.rank(), s.size(), [&](int rank) { return s.input_block(rank); });  // by distance
  const Blocks spare = blocks_from(s, 0, s.size(), [&](int /*distance*/) { return s.scratch(held.front()); });
  s.step().read(held.front()).write(s.output_block(s.rank()));
  if (s.in_place()) s.step().read(std::exchange(held, spare)).write(spare);

  for (int hop = 1; hop < s.size(); hop *= 2) {
    Blocks leaving;
    Blocks arriving;
    for (int distance = hop; distance < s.size(); ++distance) {
      if ((distance & hop) == 0) continue;
      arriving.push_back(distance < 2 * hop ? s.output_block(s.behind(distance)) : spare[at(distance)]);
      leaving.push_back(std::exchange(held[at(distance)], arriving.back()));
    }
    s.step().read(leaving).to(s.ahead(hop));
    s.step().from(s.behind(hop)).write(arriving);
  }
}

}  // namespace mullion::detail::algorithms::alltoall
