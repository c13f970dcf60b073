#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lib/link.hpp"
#include "lib/shape.hpp"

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

/// For the ranks of a node: such a tree in each inner domain, one over their tops in each outer domain, and so on for
/// the sockets and the node. So one edge leaves each domain and each socket. Returns every rank's place.
std::vector<Tree> nested_trees(std::span<const Locality> localities, int root, int radix);

/// One of two binary trees over all ranks. Whoever has children in one is a leaf in the other.
Tree double_tree(int rank, int size, Lane which);

/// The same over all ranks but `root`, which is the parent of both trees' tops.
Tree rooted_double_tree(int rank, int size, int root, Lane which);

}  // namespace mullion::detail
