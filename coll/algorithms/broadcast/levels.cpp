#include "coll/schedule/levels.hpp"

#include "coll/algorithms/catalogue.hpp"
#include "coll/algorithms/patterns.hpp"

namespace mullion::detail::algorithms::broadcast {

// To the root's neighbours, from them to one rank of every other cache, and from each of those to its own neighbours.
// Best for very small data on a large node.
void levels(Schedule& s) { broadcast_down(s, tree_over_groups(s.shape(), s.rank(), s.root()), s.input(), s.output()); }

void levels_cost(const Estimate& e) {
  int group = e.shape().largest_domain() > 1 ? e.shape().largest_domain() : e.size();
  while (group > widest_round) group = (group + bundles_for(group) - 1) / bundles_for(group);
  const int others = (e.size() - 1) / group;
  const int fed = (others + group - 1) / group;
  const bool tells_whole_groups = e.shape().largest_domain() == e.size() && fed == 1;
  e.add(
      {.steps = others == 0          ? 1.0
                : tells_whole_groups ? 2.0
                                     : 3.0,
       .messages = tells_whole_groups && others < group ? group : group - 1.0 + fed * (tells_whole_groups ? group : 1),
       .size = e.bytes(),
       .total = (e.ranks() - 1) * e.bytes(),
       .route = Route::same_to_several});
}

}  // namespace mullion::detail::algorithms::broadcast
