#include "coll/algorithms/hierarchy.hpp"

#include <map>

#include "coll/schedule/levels.hpp"

namespace mullion::detail {
namespace {

int node_radix(const Shape& shape) { return shape.is_crowded() ? std::max(shape.largest_node(), 2) : 8; }

// The ranks on the nodes of a leader's subtree, which are its own and the next few.
std::vector<int> ranks_below(const Schedule& leaders, int leader) {
  std::vector<int> ranks;
  for (int i = 0; i < knomial_subtree_size(leader, leaders.size(), leaders.root(), leaders.radix()); ++i)
    std::ranges::copy(leaders.shape().ranks_on((leader + i) % leaders.size()), std::back_inserter(ranks));
  return ranks;
}

// Where a leader keeps the block of each rank in its subtree.
class SubtreeBlocks {
 public:
  SubtreeBlocks(const Schedule& leaders, const std::function<Block(int rank)>& place) : leaders_(leaders) {
    for (const int rank : ranks_below(leaders, leaders.rank())) blocks_[rank] = place(rank);
  }

  [[nodiscard]] Block of(int rank) const { return blocks_.at(rank); }
  [[nodiscard]] Blocks below(int leader) const {
    Blocks blocks;
    for (const int rank : ranks_below(leaders_, leader)) blocks.push_back(of(rank));
    return blocks;
  }

 private:
  const Schedule& leaders_;
  std::map<int, Block> blocks_;
};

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

void gather_by_nodes(Schedule& s) {
  std::optional<Schedule> leaders = s.across_nodes();
  if (Schedule node = s.node(); !leaders) {
    node.step().read(s.input()).to(node.root());
    return;
  }
  const SubtreeBlocks blocks{*leaders, [&](int rank) {
                               if (s.is_root()) return s.output_block(rank);
                               return rank == s.rank() ? s.input() : s.scratch(s.input());
                             }};
  for (const int rank : s.shape().node_ranks(s.rank())) {
    if (rank != s.rank()) s.step().from(rank).write(blocks.of(rank));
  }
  const Tree tree = knomial_tree(*leaders, s.radix());
  for (const int child : tree.children) leaders->step().from(child).write(blocks.below(child));
  tree.parent ? leaders->step().read(blocks.below(leaders->rank())).to(*tree.parent)
              : s.step().read(s.input()).write(blocks.of(s.rank()));
}

void scatter_by_nodes(Schedule& s, const std::function<Block(int rank)>& block_for) {
  std::optional<Schedule> leaders = s.across_nodes();
  if (Schedule node = s.node(); !leaders) {
    node.step().from(node.root()).write(s.output());
    return;
  }
  const SubtreeBlocks blocks{*leaders, [&](int rank) { return s.is_root() ? block_for(rank) : s.scratch(s.output()); }};
  const Tree tree = knomial_tree(*leaders, s.radix());
  if (tree.parent) leaders->step().from(*tree.parent).write(blocks.below(leaders->rank()));
  for (std::size_t i = tree.children.size(); i-- > 0;)  // the largest subtree first
    leaders->step().read(blocks.below(tree.children[i])).to(tree.children[i]);
  for (const int rank : s.shape().node_ranks(s.rank())) {
    if (rank != s.rank()) s.step().read(blocks.of(rank)).to(rank);
  }
  s.step().read(blocks.of(s.rank())).write(s.output());
}

void blocks_by_nodes_cost(const Estimate& e) {
  subtrees_cost(e.across_nodes().of_blocks(e.node().ranks() * e.bytes()));
  e.across_nodes().add({.steps = 0, .messages = 0, .blocks = e.ranks()});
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

}  // namespace mullion::detail
