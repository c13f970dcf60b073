#include "coll/algorithms/allreduce/stages.hpp"
#include "coll/algorithms/exchanges.hpp"
#include "coll/algorithms/hierarchy.hpp"

namespace mullion::detail::algorithms::allreduce {
namespace {

void among_leaders(Schedule& s, Block sum) {
  if (auto leaders = s.across_nodes()) recursive_exchange(*leaders, sum, s.output());
}

}  // namespace

// Up each node's tree, recursive multiplying among the leaders, and down again. Best for small data on
// many ranks.
void hierarchical(Schedule& s) {
  among_leaders(s, reduce_on_node(s, s.input()));
  share_from_leader(s);
}

void combine_at_leader(Schedule& s) {
  Schedule node = s.node();
  reduce_up(node, tree_on(node), s.input(), s.output());
}

void share_from_leader(Schedule& s) { broadcast_on_node(s, {s.output()}); }

constexpr Stages hierarchical_stages{combine_at_leader, [](Schedule& s) { among_leaders(s, s.output()); },
                                     share_from_leader};

void hierarchical_cost(const Estimate& e) {
  up_node_cost(e);
  recursive_exchange_cost(e.across_nodes());
  down_node_cost(e);
}

}  // namespace mullion::detail::algorithms::allreduce
