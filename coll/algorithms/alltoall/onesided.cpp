#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::alltoall {

// Each rank puts its blocks into the others' outputs, or gets its own from their inputs: one step, and no copy on the
// way. Best for large data where the network moves it without the owner's help.
void onesided(Schedule& s) {
  for (int hops = 1; hops < s.size(); ++hops) {
    s.step().read(s.input_block(s.ahead(hops))).to(s.ahead(hops)).by_put(s.access());
  }
  receive_all_blocks(s, s.access());
  s.step().read(s.input_block(s.rank())).write(s.output_block(s.rank()));
}

void onesided_cost(const Estimate& e) { one_sided_cost(e); }

}  // namespace mullion::detail::algorithms::alltoall
