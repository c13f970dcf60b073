#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::barrier {

// Every rank signals every other: one step, P - 1 messages. Best on a small node.
void linear(Schedule& s) {
  s.step().to_all_others();
  for (int hops = 1; hops < s.size(); ++hops) s.step().from(s.behind(hops));
}

void linear_cost(const Estimate& e) { e.add({.messages = e.ranks() - 1}); }

}  // namespace mullion::detail::algorithms::barrier
