#include "coll/schedule/levels.hpp"

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::barrier {

// All ranks signal each other within a cache, then between caches, and so on. Best on a large node.
void levels(Schedule& s) {
  for (Round round : rounds_by_levels(s.shape(), s.rank())) {
    std::vector<int>& sources = round.sources;
    std::rotate(sources.begin(), std::ranges::find(sources, s.rank()),
                sources.end());  // so that not all look at one first
    std::erase(sources, s.rank());
    s.step().to(round.receivers);
    s.step().from(sources);
  }
}

void levels_cost(const Estimate& e) { rounds_by_levels_cost(e); }

}  // namespace mullion::detail::algorithms::barrier
