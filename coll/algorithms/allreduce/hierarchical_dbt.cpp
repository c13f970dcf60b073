#include "coll/algorithms/allreduce/stages.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allreduce {
namespace {

void up_and_down(Schedule& lane, Lane which, Block sum, Block out) {
  std::optional<Schedule> leaders = lane.across_nodes();
  if (!leaders) return;
  const Tree tree = double_tree(leaders->rank(), leaders->size(), which);
  reduce_up(*leaders, tree, sum, out);
  broadcast_down(*leaders, tree, out, out);
}

void up_and_down_in_place(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    up_and_down(lane, which, half(lane.output()), half(lane.output()));
  });
}

}  // namespace

// Up each node's tree, each half up and down a binary tree over the nodes, and down on each node. A node
// sends at most 2n elements. Best for large data on several nodes.
void hierarchical_dbt(Schedule& s) {
  on_both_lanes(s, [](Schedule& lane, Lane which, auto half) {
    up_and_down(lane, which, reduce_on_node(lane, half(lane.input())), half(lane.output()));
    broadcast_on_node(lane, {half(lane.output())});
  });
}

constexpr Stages hierarchical_dbt_stages{combine_at_leader, up_and_down_in_place, share_from_leader};

void hierarchical_dbt_cost(const Estimate& e) {
  up_node_cost(e);
  second_lane_cost(e);
  dbt_cost(e.across_nodes());
  down_node_cost(e);
  second_lane_cost(e);
}

}  // namespace mullion::detail::algorithms::allreduce
