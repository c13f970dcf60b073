#include "coll/schedule/tree.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <utility>

namespace mullion::detail {
namespace {

// The weight of the lowest non-zero digit of `position`; for 0, the first that is not below `size`.
std::int64_t reach(int position, int size, int radix) {
  std::int64_t weight = 1;
  while (weight < size && position % (weight * radix) == 0) weight *= radix;
  return weight;
}

int parent_of(int position, std::int64_t its_reach, int radix) {
  return static_cast<int>(position - position % (its_reach * radix));
}

// The binary tree over 1..last in which a position's height is its number of trailing zeros. Odd ones are leaves.
Tree in_order_tree(int position, int last) {
  const auto lowest_bit = [](int value) { return value & -value; };
  Tree tree;
  if (position != static_cast<int>(std::bit_floor(static_cast<unsigned>(last)))) {
    int up = position;
    do {
      up += (up & (2 * lowest_bit(up))) != 0 ? -lowest_bit(up) : lowest_bit(up);
    } while (up > last);
    tree.parent = up;
  }
  int step = lowest_bit(position) / 2;
  if (step > 0) tree.children.push_back(position - step);
  while (step > 0 && position + step > last) step /= 2;
  if (step > 0) tree.children.push_back(position + step);
  return tree;
}

template <class Rename>
Tree renamed(Tree tree, Rename rename) {
  if (tree.parent) tree.parent = rename(*tree.parent);
  std::ranges::transform(tree.children, tree.children.begin(), rename);
  return tree;
}

}  // namespace

Tree knomial_tree(int rank, int size, int root, int radix) {
  const int position = (rank - root + size) % size;
  const std::int64_t limit = reach(position, size, radix);
  Tree tree;
  if (position != 0) tree.parent = parent_of(position, limit, radix);
  for (std::int64_t weight = 1; weight < limit; weight *= radix) {
    for (int digit = 1; digit < radix && position + digit * weight < size; ++digit) {
      tree.children.push_back(static_cast<int>(position + digit * weight));
    }
  }
  return renamed(tree, [&](int other) { return (other + root) % size; });
}

int knomial_subtree_size(int rank, int size, int root, int radix) {
  const int position = (rank - root + size) % size;
  return static_cast<int>(std::min<std::int64_t>(reach(position, size, radix), size - position));
}

std::vector<Tree> nested_trees(std::span<const Locality> localities, int root, int radix) {
  std::vector<Tree> trees(localities.size());
  std::vector<int> tops(localities.size());  // of the level below, from the root on
  for (int hops = 0; int& top : tops) top = (root + hops++) % static_cast<int>(tops.size());
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 has no views
  for (auto level = Locality::levels.rbegin(); level != Locality::levels.rend(); ++level) {
    std::map<Locality::Place, std::vector<int>> groups;
    for (const int top : std::exchange(tops, {})) {
      std::vector<int>& group = groups[localities[at(top)].place(*level)];
      if (group.empty()) tops.push_back(top);
      if (const auto position = static_cast<int>(group.size()); position > 0) {
        const int parent = group[at(parent_of(position, reach(position, position + 1, radix), radix))];
        trees[at(top)].parent = parent;
        trees[at(parent)].children.push_back(top);
      }
      group.push_back(top);
    }
  }
  return trees;
}

// The second tree is the first, shifted by one rank.
Tree double_tree(int rank, int size, Lane which) {
  const int shift = which == Lane::first ? 0 : 1;
  return renamed(in_order_tree((rank - shift + size) % size + 1, size),
                 [&](int position) { return (position - 1 + shift) % size; });
}

Tree rooted_double_tree(int rank, int size, int root, Lane which) {
  const int others = size - 1;
  const auto team_rank = [&](int other) { return (root + 1 + other) % size; };
  if (others == 0) return {};
  if (rank == root) {
    const auto top = static_cast<int>(std::bit_floor(static_cast<unsigned>(others)));
    return {std::nullopt, {team_rank((which == Lane::first ? top - 1 : top) % others)}};
  }
  Tree tree = renamed(double_tree((rank - root - 1 + size) % size, others, which), team_rank);
  if (!tree.parent) tree.parent = root;
  return tree;
}

}  // namespace mullion::detail
