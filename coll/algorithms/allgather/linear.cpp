#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::allgather {

// Every rank sends its block to all: one step. On a node it is written once, so this is best there.
void linear(Schedule& s) {
  s.step().read(s.input()).write(s.output_block(s.rank())).to_all_others().by_put();
  receive_all_blocks(s);
}

void linear_cost(const Estimate& e) { all_blocks_cost(e); }

}  // namespace mullion::detail::algorithms::allgather
