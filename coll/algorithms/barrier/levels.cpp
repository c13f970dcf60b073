#include "coll/schedule/levels.hpp"

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::barrier {

// All ranks signal each other within a cache, then between caches, and so on. Best on a large node.
void levels(Schedule& s) {
  for (Round round : rounds_by_levels(s.shape(), s.rank())) {
    std::rotate(round.sources.begin(), std::ranges::find(round.sources, s.rank()),
                round.sources.end());  // so that not all look at one first
    s.step().to(round.receivers);
    s.step().from(std::span{round.sources}.subspan(1));
  }
}

void levels_cost(const Estimate& e) { rounds_by_levels_cost(e); }

}  // namespace mullion::detail::algorithms::barrier
