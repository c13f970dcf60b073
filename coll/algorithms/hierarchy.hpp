#pragma once

#include "coll/algorithms/patterns.hpp"

// The pieces of the algorithms in which one rank, its leader, speaks for a node. They take the whole team's view.
namespace mullion::detail {

/// This rank's place in the tree over its node, which follows the caches, NUMA domains and sockets. It numbers as
/// `node` does. Ranks that take turns on cores would spend a turn on each level, so their tree has only one.
Tree tree_on(const Schedule& node);

/// Combines the node's `in` at its leader. Returns the block that holds the result there.
Block reduce_on_node(Schedule& s, Block in);
void up_node_cost(const Estimate& e);

/// Copies the leader's `blocks` to the node's other ranks.
void broadcast_on_node(Schedule& s, const Blocks& blocks);
void down_node_cost(const Estimate& e);

/// Brings each rank's input to its leader, and up a k-nomial tree over the nodes into the root's output.
void gather_by_nodes(Schedule& s);

/// The other way, into each rank's output. Only the root is asked for `block_for` a rank.
void scatter_by_nodes(Schedule& s, const std::function<Block(int rank)>& block_for);

/// Of either, between the nodes.
void blocks_by_nodes_cost(const Estimate& e);

/// What a node's tree costs more if each lane carries half: as many messages again, but no more bytes or steps.
void second_lane_cost(const Estimate& e);

void rounds_by_levels_cost(const Estimate& e);

/// The blocks of a node's ranks, as `block_of` gives them.
template <class BlockOf>
Blocks blocks_on(const Schedule& s, int node, BlockOf block_of) {
  Blocks blocks;
  for (const int rank : s.shape().ranks_on(node)) blocks.push_back(block_of(rank));
  return blocks;
}

}  // namespace mullion::detail
