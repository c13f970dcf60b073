#include "coll/schedule/tree.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace mullion::detail {
namespace {

// The weight of the lowest non-zero digit of `position`; for 0, the first that is not below `size`.
std::int64_t reach(int position, int size, int radix) {
  std::int64_t weight = 1;
  while (weight < size && position % (weight * radix) == 0) weight *= radix;
  return weight;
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
  if (position != 0) tree.parent = static_cast<int>(position - position % (limit * radix));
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

Tree nested_tree(int rank, std::span<const Locality> localities, int root, int radix) {
  const auto size = static_cast<int>(localities.size());
  constexpr int depth = Locality::levels.size();
  const auto together = [&](int level, int one, int other) {  // alone, in an inner domain, and so on up to the node
    if (level == 0) return one == other;
    const Locality::Level shared = Locality::levels[at(depth - level)];
    return localities[at(one)].place(shared) == localities[at(other)].place(shared);
  };
  Tree tree;
  for (int level = 1; level <= depth && !tree.parent; ++level) {
    std::vector<int> tops;  // of the level below: of each, the first rank from the root on
    for (int hops = 0; hops < size; ++hops) {
      const int other = (root + hops) % size;
      const auto speaks_for_it = [&](int top) { return together(level - 1, top, other); };
      if (together(level, rank, other) && (level == 1 || std::ranges::none_of(tops, speaks_for_it)))
        tops.push_back(other);
    }
    const auto position = static_cast<int>(std::ranges::find(tops, rank) - tops.begin());
    const Tree part =
        renamed(knomial_tree(position, static_cast<int>(tops.size()), 0, radix), [&](int i) { return tops[at(i)]; });
    tree.parent = part.parent;
    tree.children.insert(tree.children.end(), part.children.begin(), part.children.end());
  }
  return tree;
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
