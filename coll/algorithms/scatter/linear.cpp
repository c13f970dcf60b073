#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::scatter {

// The root sends each rank its block: one step, each block sent once. Best on a small team, and for large data.
void linear(Schedule& s) {
  if (s.is_root()) {
    for (int hops = 1; hops < s.size(); ++hops) s.step().read(s.input_block(s.ahead(hops))).to(s.ahead(hops));
    s.step().read(s.input_block(s.rank())).write(s.output());
  } else {
    s.step().from(s.root()).write(s.output());
  }
}

void linear_cost(const Estimate& e) {
  e.add({.messages = e.ranks() - 1,
         .size = e.bytes(),
         .total = (e.ranks() - 1) * e.bytes(),
         .route = Route::different_to_several});
}

}  // namespace mullion::detail::algorithms::scatter
