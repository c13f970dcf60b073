#pragma once

#include "coll/algorithms/hierarchy.hpp"

// The pieces of the algorithms in which each rank's own block goes up or down the trees of hierarchy.hpp. They take the
// whole team's view.
namespace mullion::detail {

/// This rank's part of such a tree.
struct Subtree {
  struct Child {
    int rank;
    std::vector<int> ranks;  ///< whose blocks pass through it, in the order in which they travel
  };

  /// Within this rank's node.
  static Subtree on_node(const Schedule& s);

  /// The nodes' trees, joined by a k-nomial tree over their leaders.
  static Subtree by_nodes(const Schedule& s);

  std::optional<int> parent;
  std::vector<int> ranks;
  std::vector<Child> children;
};

/// Where this rank keeps the block of a rank in its subtree. It is asked once for each.
using PlaceOf = std::function<Block(int rank)>;

/// Brings each rank's input to its place on the top rank.
void gather_up(Schedule& s, const Subtree& subtree, const PlaceOf& place_of);

/// The other way, into each rank's output.
void scatter_down(Schedule& s, const Subtree& subtree, const PlaceOf& place_of);

/// Of either, within a node and between the nodes.
void blocks_on_node_cost(const Estimate& e);
void blocks_by_nodes_cost(const Estimate& e);

}  // namespace mullion::detail
