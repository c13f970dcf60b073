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
  e.add({.size = e.bytes(), .route = Route::next_rank});
  scan::doubling_cost(e);
}

}  // namespace mullion::detail::algorithms::exscan
