#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::scan {

// Each step doubles the ranks that a sum covers: ceil(log2 P) steps of n elements. Best for small data.
void doubling(Schedule& s) { scan_by_doubling(s, 0, s.input()); }

void doubling_cost(const Estimate& e) { e.add({.steps = e.depth(2), .messages = e.depth(2), .size = e.bytes()}); }

}  // namespace mullion::detail::algorithms::scan
