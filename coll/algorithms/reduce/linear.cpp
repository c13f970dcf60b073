#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::reduce {

// All send to the root, which combines in rank order: one step. Best for small data on a small node, and for two ranks.
void linear(Schedule& s) {
  if (s.is_root()) {
    s.step().from_all(s.input()).write(s.output());
  } else {
    s.step().read(s.input()).to(s.root());
  }
}

void linear_cost(const Estimate& e) { gather::linear_cost(e); }

}  // namespace mullion::detail::algorithms::reduce
