#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::exscan {

// Each rank keeps what the one before passed on, and passes it on with its own input added: P - 1 steps, which overlap,
// and n elements sent. Best for large data.
void chain(Schedule& s) {
  if (s.rank() == 0) {
    s.step().read(s.input()).to(1);
  } else if (s.rank() + 1 == s.size()) {
    s.step().from(s.behind(1)).write(s.output());
  } else {
    const Block before = s.scratch(s.input());
    s.step().from(s.behind(1)).write(before);
    s.step().read(before).read(s.input()).to(s.ahead(1));
    s.step().read(before).write(s.output());
  }
}

void chain_cost(const Estimate& e) { scan::chain_cost(e); }

}  // namespace mullion::detail::algorithms::exscan
