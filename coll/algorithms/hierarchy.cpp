#include "coll/algorithms/hierarchy.hpp"

#include "coll/schedule/levels.hpp"

namespace mullion::detail {

int node_radix(const Shape& shape) { return shape.is_crowded() ? std::max(shape.largest_node(), 2) : 8; }

std::vector<Tree> trees_on(const Schedule& node) {
  std::vector<Locality> localities(at(node.size()));
  for (int rank = 0; rank < node.size(); ++rank) localities[at(rank)] = node.locality_of(rank);
  return nested_trees(localities, node.root(), node_radix(node.shape()));
}

Block reduce_on_node(Schedule& s, Block in) {
  Schedule node = s.node();
  if (node.size() == 1) return in;
  const Block sum = s.scratch(in);
  reduce_up(node, tree_on(node), in, sum);
  return sum;
}

void up_node_cost(const Estimate& e) {
  for (const Estimate& level : {e.domain(), e.across_domains(), e.across_outers()})
    up_tree_cost(level, node_radix(e.shape()));
}

void broadcast_on_node(Schedule& s, const Blocks& blocks) {
  Schedule node = s.node();
  broadcast_down(node, tree_on(node), blocks, blocks);
}

void down_node_cost(const Estimate& e) {
  for (const Estimate& level : {e.across_outers(), e.across_domains(), e.domain()})
    down_tree_cost(level, node_radix(e.shape()));
}

void second_lane_cost(const Estimate& e) {
  for (const Estimate& level : {e.domain(), e.across_domains(), e.across_outers()})
    level.add({.steps = 0, .messages = level.fan(node_radix(e.shape())), .total = 0});
}

void rounds_by_levels_cost(const Estimate& e) {
  const auto add_round = [&](const Estimate& level, double messages) {
    level.for_all_ranks().add({.messages = messages, .size = e.bytes(), .route = Route::same_to_several});
  };
  const auto add_rounds = [&](const Estimate& level) {
    for (int groups = level.size(); groups > 1;) {
      const int bundles = bundles_for(groups);
      add_round(level, bundles - 1);
      groups = (groups + bundles - 1) / bundles;
    }
  };
  add_rounds(e.domain());
  const int caches = e.across_domains().size() * e.across_outers().size();
  const int joiners = joiners_for(caches, e.domain().size());
  const bool takes_one_round =
      caches <= widest_round && caches == std::max(e.across_domains().size(), e.across_outers().size());
  if (e.shape().nodes() > 1 || takes_one_round || joiners == 0) {
    for (const Estimate& level : {e.across_domains(), e.across_outers(), e.rails()}) add_rounds(level);
  } else {
    add_round(e.node(), (caches + joiners - 1) / joiners);  // NOLINT(bugprone-integer-division)
    add_round(e.domain(), e.domain().ranks() - 1);
  }
}

}  // namespace mullion::detail
