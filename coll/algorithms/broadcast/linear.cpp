#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// The root sends to all: one step. On a node the data is written once and read P - 1 times, so it is best there.
void linear(Schedule& s) {
  // The root's copy into its slots overlaps the readers' copies, and so is free. A loan would leave its buffer in their
  // caches, and triple the cost of writing it next. Only data too large for any cache gains by one.
  const Lending lending = s.output().count < (std::size_t{8} << 20U) ? Lending::never : Lending::unless_overwritten;
  if (s.is_root()) {
    s.step().read(s.input()).write(s.output()).to_all_others().lend(lending);
  } else {
    s.step().from(s.root()).write(s.output());
  }
}

void linear_cost(const Estimate& e) { down_tree_cost(e, std::max(e.size(), 2)); }

}  // namespace mullion::detail::algorithms::broadcast
