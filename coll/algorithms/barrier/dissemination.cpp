#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::barrier {

// Signals 1, 2, 4, ... ranks ahead: ceil(log2 P) steps. Best on a large node, or with one rank on each.
void dissemination(Schedule& s) {
  for (int hops = 1; hops < s.size(); hops *= 2) {
    s.step().to(s.ahead(hops));
    s.step().from(s.behind(hops));
  }
}

void dissemination_cost(const Estimate& e) { e.add({.steps = e.depth(2), .messages = e.depth(2)}); }

}  // namespace mullion::detail::algorithms::barrier
