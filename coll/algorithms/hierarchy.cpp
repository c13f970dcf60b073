#include "coll/algorithms/hierarchy.hpp"

#include "coll/schedule/levels.hpp"

namespace mullion::detail {
namespace {

int node_radix(const Shape& shape) { return shape.is_crowded() ? std::max(shape.largest_node(), 2) : 8; }

}  // namespace

Tree tree_on(const Schedule& node) {
  std::vector<Locality> localities(at(node.size()));
  for (int rank = 0; rank < node.size(); ++rank) localities[at(rank)] = node.locality_of(rank);
  return nested_tree(node.rank(), localities, node.root(), node_radix(node.shape()));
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
  for (const Estimate& level : {e.domain(), e.across_domains(), e.across_outers(), e.rails()}) {
    for (int groups = level.size(); groups > 1;) {
      const int bundles = bundles_for(groups);
      level.for_all_ranks().add({.messages = bundles - 1.0, .size = e.bytes(), .route = Route::same_to_several});
      groups = (groups + bundles - 1) / bundles;
    }
  }
}

std::vector<std::pair<int, Block>> combine_for_rails(Schedule& s, const Blocks& blocks) {
  Schedule node = s.node();
  std::vector<std::pair<int, Block>> sums;
  for (int first = 0; first < std::ssize(blocks); first += node.size()) {
    const Blocks turn = blocks_from(node, 0, node.size(), [&](int rank) {
      return first + rank < std::ssize(blocks) ? blocks[at(first + rank)] : Block{};
    });
    Block sum = turn[at(node.rank())];
    if (node.size() > 1) scatter_and_combine(node, turn).write(sum = s.scratch(sum));
    if (first + node.rank() < std::ssize(blocks)) sums.emplace_back(first + node.rank(), sum);
  }
  return sums;
}

Blocks rails_of(const Schedule& s, Block whole) {
  const int rails = s.shape().largest_node();
  return blocks_from(s, 0, rails, [&](int rail) { return whole.part(rail, rails); });
}

}  // namespace mullion::detail
