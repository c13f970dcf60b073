#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::alltoall {

// In step i, the ranks that add up to i swap blocks: P - 1 messages, each block sent once. Best on a node, and for
// large data.
void pairwise(Schedule& s) {
  for (int sum = 0; sum < s.size(); ++sum) {
    const int partner = (sum - s.rank() + s.size()) % s.size();
    if (partner == s.rank()) continue;
    s.step().read(s.input_block(partner)).to(partner).by_put();
    s.step().from(partner).write(s.output_block(partner)).by_put();
  }
  s.step().read(s.input_block(s.rank())).write(s.output_block(s.rank()));
}

}  // namespace mullion::detail::algorithms::alltoall
