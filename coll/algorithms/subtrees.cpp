#include "coll/algorithms/subtrees.hpp"

#include <map>

namespace mullion::detail {
namespace {

// Those of a node's subtree, as the team numbers them.
std::vector<int> ranks_below(int top, std::span<const Tree> trees, std::span<const int> node_ranks) {
  std::vector<int> ranks{node_ranks[at(top)]};
  for (const int child : trees[at(top)].children)
    std::ranges::copy(ranks_below(child, trees, node_ranks), std::back_inserter(ranks));
  return ranks;
}

// Those on the nodes of a leader's subtree, which are its own and the next few.
std::vector<int> ranks_below(int leader, const Schedule& leaders) {
  std::vector<int> ranks;
  for (int i = 0; i < knomial_subtree_size(leader, leaders.size(), leaders.root(), leaders.radix()); ++i)
    std::ranges::copy(leaders.shape().ranks_on((leader + i) % leaders.size()), std::back_inserter(ranks));
  return ranks;
}

class Places {
 public:
  Places(const Subtree& subtree, const PlaceOf& place_of) {
    for (const int rank : subtree.ranks) blocks_[rank] = place_of(rank);
  }

  [[nodiscard]] Block of(int rank) const { return blocks_.at(rank); }
  [[nodiscard]] Blocks of(std::span<const int> ranks) const {
    Blocks blocks;
    for (const int rank : ranks) blocks.push_back(of(rank));
    return blocks;
  }

 private:
  std::map<int, Block> blocks_;
};

}  // namespace

Subtree Subtree::on_node(const Schedule& s) {
  const Schedule node = s.node();
  const std::span<const int> node_ranks = s.shape().node_ranks(s.rank());
  const std::vector<Tree> trees = trees_on(node);
  const Tree& own = trees[at(node.rank())];
  Subtree subtree{{}, ranks_below(node.rank(), trees, node_ranks), {}};
  if (own.parent) subtree.parent = node_ranks[at(*own.parent)];
  for (const int child : own.children)
    subtree.children.push_back({node_ranks[at(child)], ranks_below(child, trees, node_ranks)});
  return subtree;
}

Subtree Subtree::by_nodes(const Schedule& s) {
  Subtree subtree = on_node(s);
  const std::optional<Schedule> leaders = s.across_nodes();
  if (!leaders) return subtree;
  const Tree tree = knomial_tree(*leaders, s.radix());
  if (tree.parent) subtree.parent = leaders->in_team(*tree.parent);
  subtree.ranks = ranks_below(leaders->rank(), *leaders);
  for (const int child : tree.children)
    subtree.children.push_back({leaders->in_team(child), ranks_below(child, *leaders)});
  return subtree;
}

void gather_up(Schedule& s, const Subtree& subtree, const PlaceOf& place_of) {
  const Places places{subtree,
                      [&](int rank) { return subtree.parent && rank == s.rank() ? s.input() : place_of(rank); }};
  if (!subtree.parent) s.step().read(s.input()).write(places.of(s.rank()));
  for (const auto& [child, ranks] : subtree.children) s.step().from(child).write(places.of(ranks));
  if (subtree.parent) s.step().read(places.of(subtree.ranks)).to(*subtree.parent);
}

void scatter_down(Schedule& s, const Subtree& subtree, const PlaceOf& place_of) {
  const bool is_leaf = subtree.parent && subtree.children.empty();
  const Places places{subtree, [&](int rank) { return is_leaf ? s.output() : place_of(rank); }};
  if (subtree.parent) s.step().from(*subtree.parent).write(places.of(subtree.ranks));
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 has no views
  for (auto child = subtree.children.rbegin(); child != subtree.children.rend(); ++child)  // the largest first
    s.step().read(places.of(child->ranks)).to(child->rank);
  if (!is_leaf) s.step().read(places.of(s.rank())).write(s.output());
}

void blocks_on_node_cost(const Estimate& e) {
  const Shape& shape = e.shape();
  if (shape.largest_domain() > 1) subtrees_cost(e.domain(), node_radix(shape));
  const double others = e.node().ranks() - e.domain().ranks();  // in the caches but the leader's
  const double caches = e.across_domains().ranks() * e.across_outers().ranks();
  for (double merged = 1; const Estimate& level : {e.across_domains(), e.across_outers()}) {
    if (level.size() > 1) subtrees_cost(level.of_blocks(e.bytes() * merged * others / (caches - 1)), node_radix(shape));
    merged *= level.ranks();
  }
}

void blocks_by_nodes_cost(const Estimate& e) {
  subtrees_cost(e.across_nodes().of_blocks(e.node().ranks() * e.bytes()), e.radix());
  e.across_nodes().add({.steps = 0, .messages = 0, .blocks = e.ranks()});
}

}  // namespace mullion::detail
