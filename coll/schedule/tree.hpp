#pragma once

#include <optional>
#include <vector>

#include "lib/link.hpp"

// Who is whose parent and child. No data moves here.
namespace mullion::detail {

/// One rank's place in a tree.
struct Tree {
  std::optional<int> parent;
  std::vector<int> children;
};

/// Depth ceil(log_radix(size)). A subtree is its top rank and the next few around the ring. Smaller subtrees come
/// first.
Tree knomial_tree(int rank, int size, int root, int radix);

/// How many ranks the subtree of `rank` has in that tree.
int knomial_subtree_size(int rank, int size, int root, int radix);

/// One of two binary trees over all ranks. Whoever has children in one is a leaf in the other.
Tree twin_tree(int rank, int size, Lane which);

/// The same over all ranks but `root`, which is the parent of both trees' tops.
Tree rooted_twin_tree(int rank, int size, int root, Lane which);

}  // namespace mullion::detail
