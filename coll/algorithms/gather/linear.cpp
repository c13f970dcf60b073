#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::gather {

// All send to the root: one step, each block sent once. Best on a small team, and for large data.
void linear(Schedule& s) {
  if (s.is_root()) {
    s.step().read(s.input()).write(s.output_block(s.rank()));
    receive_all_blocks(s);
  } else {
    s.step().read(s.input()).to(s.root()).by_put();
  }
}

void linear_cost(const Estimate& e) { up_tree_cost(e, std::max(e.size(), 2)); }

}  // namespace mullion::detail::algorithms::gather
