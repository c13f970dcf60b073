#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::scan {

// Each rank adds its input to what the one before passed on: P - 1 steps, which overlap, and n elements sent. Best for
// large data.
void chain(Schedule& s) {
  if (s.rank() == 0) {
    s.step().read(s.input()).write(s.output()).to(1);
  } else if (s.rank() + 1 == s.size()) {
    s.step().from(s.behind(1)).read(s.input()).write(s.output());
  } else {  // What goes on must not be rounded yet.
    const Block sum = s.scratch(s.input());
    s.step().from(s.behind(1)).read(s.input()).write(sum).to(s.ahead(1));
    s.step().read(sum).write(s.output());
  }
}

void chain_cost(const Estimate& e) { e.add({.steps = e.ranks() - 1, .size = e.bytes(), .route = Route::next_rank}); }

}  // namespace mullion::detail::algorithms::scan
