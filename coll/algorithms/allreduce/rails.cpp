#include "coll/algorithms/rails.hpp"
#include "coll/algorithms/catalogue.hpp"

namespace mullion::detail::algorithms::allreduce {

// A reduce-scatter on each node, each part up and down a binary tree over the nodes, and an allgather on each node. All
// of a node's ranks share its traffic and arithmetic. Best for large data on several large nodes.
void rails(Schedule& s) {
  const Blocks results = rails_of(s, s.output());
  const auto sums = combine_for_rails(s, rails_of(s, s.input()));

  // Results have a lane of their own, so that they never hold up the next slice's contributions.
  const Schedule way_back = s.on_lane(Lane::second);
  for (const auto& [rail, sum] : sums) {
    Schedule up = s.on_rail(rail);
    Schedule down = way_back.on_rail(rail);
    const Tree tree = double_tree(up.rank(), up.size(), tree_of_rail(rail));
    reduce_up(up, tree, sum, results[at(rail)]);
    broadcast_down(down, tree, results[at(rail)], results[at(rail)]);
  }
  Schedule node = way_back.node();
  const Deputies deputies{s};
  for (int rail = 0; const Block result : results) {
    const Tree tree = deputies.tree_from(rail++ % node.size());
    (tree.parent ? node.step().from(*tree.parent).write(result) : node.step().read(result)).to(tree.children);
  }
}

void rails_cost(const Estimate& e) {
  const Estimate parts = e.of_blocks(e.bytes() / e.node().ranks());
  combine_for_rails_cost(parts);
  share_rails_cost(parts);
  dbt_cost(parts.rails());
}

}  // namespace mullion::detail::algorithms::allreduce
