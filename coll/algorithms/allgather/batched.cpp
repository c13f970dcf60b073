#include <algorithm>

#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::allgather {

// Every rank sends its block to all, but to only k at a time, and goes on once it has heard from k: ceil((P-1)/k)
// steps. Best where a network suffers from many senders to one receiver.
void batched(Schedule& s) {
  s.step().read(s.input()).write(s.output_block(s.rank()));
  for (int first = 1; first < s.size(); first += s.radix()) {
    StepBuilder send = s.step().after_earlier_steps().read(s.input());
    for (int hops = first; hops < std::min(first + s.radix(), s.size()); ++hops) {
      send.to(s.ahead(hops));
      s.step().from(s.behind(hops)).write(s.output_block(s.behind(hops)));
    }
  }
}

void batched_cost(const Estimate& e) {
  e.add({.steps = (e.ranks() - 1) / std::min(e.radix(), std::max(e.size() - 1, 1)),
         .messages = e.ranks() - 1,
         .size = e.bytes()});
}

}  // namespace mullion::detail::algorithms::allgather
