#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::reduce_scatter {

// Each block goes straight to its rank, which keeps them all and combines them in the fixed order: one step, P - 1
// blocks sent.
void in_order(Schedule& s) {
  const Block own = s.input_block(s.rank());
  const Blocks sums = s.scratch(Blocks(at(s.size()), own));
  Blocks held = sums;
  held[at(s.rank())] = own;
  for (int hops = 1; hops < s.size(); ++hops) {
    s.step().read(s.input_block(s.ahead(hops))).to(s.ahead(hops));
    s.step().from(s.behind(hops)).write(held[at(s.behind(hops))]);
  }
  for (std::size_t stride = 1; stride < held.size(); stride *= 2) {
    for (std::size_t left = 0; left + stride < held.size(); left += 2 * stride) {
      s.step().read(held[left]).read(held[left + stride]).write(2 * stride < held.size() ? sums[left] : s.output());
      held[left] = sums[left];
    }
  }
}

void in_order_cost(const Estimate& e) {
  e.add({.messages = e.ranks() - 1, .size = e.bytes(), .blocks = 2 * e.ranks(), .route = Route::different_to_several});
}

}  // namespace mullion::detail::algorithms::reduce_scatter
