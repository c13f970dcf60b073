#include "coll/algorithms/rails.hpp"
#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::reduce {

// A reduce-scatter on each node, each part up a binary tree over the nodes, and a gather on the root's. All of a node's
// ranks share its traffic and arithmetic. Best for large data on large nodes.
void rails(Schedule& s) {
  const Blocks results = rails_of(s, s.output());
  Schedule node = s.on_lane(Lane::second).node();
  for (const auto& [rail, sum] : combine_for_rails(s, rails_of(s, s.input()))) {
    Schedule up = s.on_rail(rail);
    const Block result = s.is_root() ? results[at(rail)] : s.scratch(sum);
    reduce_up(up, rooted_double_tree(up.rank(), up.size(), up.root(), tree_of_rail(rail)), sum, result);
    if (up.is_root() && !s.is_root()) node.step().read(result).to(node.root());
  }
  for (int rail = 0; s.is_root() && rail < std::ssize(results); ++rail) {
    if (rail % node.size() != node.rank()) node.step().from(rail % node.size()).write(results[at(rail)]);
  }
}

void rails_cost(const Estimate& e) {
  const Estimate parts = e.of_blocks(e.bytes() / e.node().ranks());
  combine_for_rails_cost(parts);
  dbt_cost(parts.rails());
  gather::linear_cost(parts.node());
}

}  // namespace mullion::detail::algorithms::reduce
