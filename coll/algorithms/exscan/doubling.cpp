#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::exscan {

// Every input moves one rank up, and a scan follows: 1 + ceil(log2(P-1)) steps of n elements. Best for small data.
void doubling(Schedule& s) {
  if (s.rank() + 1 < s.size()) s.step().read(s.input()).to(s.ahead(1));
  if (s.rank() == 0) return;
  const Block shifted = s.scratch(s.input());
  s.step().from(s.behind(1)).write(shifted);
  scan_by_doubling(s, 1, shifted);
}

void doubling_cost(const Estimate& e) {
  // The shifted block waits in scratch, and the scan leaves out rank 0.
  e.add({.size = e.bytes(), .blocks = 1, .route = Route::next_rank});
  for (int hops = 1; hops < e.size() - 1; hops *= 2) e.add({.size = e.bytes()});
}

}  // namespace mullion::detail::algorithms::exscan
