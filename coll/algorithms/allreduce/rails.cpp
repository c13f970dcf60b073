#include "coll/algorithms/rails.hpp"
#include "coll/algorithms/allreduce/stages.hpp"

namespace mullion::detail::algorithms::allreduce {
namespace {

Block result_on(const Schedule& s, int rail) { return s.output().part(rail, s.shape().largest_node()); }

// Results have a lane of their own, so that they never hold up the next slice's contributions.
void along_rail(const Schedule& s, int rail, Block sum) {
  Schedule up = s.on_rail(rail);
  Schedule down = s.on_lane(Lane::second).on_rail(rail);
  const Tree tree = double_tree(up.rank(), up.size(), tree_of_rail(rail));
  reduce_up(up, tree, sum, result_on(s, rail));
  broadcast_down(down, tree, result_on(s, rail), result_on(s, rail));
}

void share_results(Schedule& s) {
  Schedule node = s.on_lane(Lane::second).node();
  const Deputies deputies{s};
  for (int rail = 0; const Block result : rails_of(s, s.output())) {
    const Tree tree = deputies.tree_from(rail++ % node.size());
    (tree.parent ? node.step().from(*tree.parent).write(result) : node.step().read(result)).to(tree.children);
  }
}

void combine_in_results(Schedule& s) {
  for (const auto& [rail, sum] : combine_for_rails(s, rails_of(s, s.input())))
    s.step().read(sum).write(result_on(s, rail));
}

void along_own_rail(Schedule& s) { along_rail(s, s.node().rank(), result_on(s, s.node().rank())); }

}  // namespace

// A reduce-scatter on each node, each part up and down a binary tree over the nodes, and an allgather on each node. All
// of a node's ranks share its traffic and arithmetic. Best for large data on several large nodes.
void rails(Schedule& s) {
  for (const auto& [rail, sum] : combine_for_rails(s, rails_of(s, s.input()))) along_rail(s, rail, sum);
  share_results(s);
}

constexpr Stages rails_stages{combine_in_results, along_own_rail, share_results};

void rails_cost(const Estimate& e) {
  const Estimate parts = e.of_blocks(e.bytes() / e.node().ranks());
  combine_for_rails_cost(parts);
  share_rails_cost(parts);
  dbt_cost(parts.rails());
}

}  // namespace mullion::detail::algorithms::allreduce
