#pragma once

#include "coll/algorithms/patterns.hpp"

// The pieces of the algorithms in which one rank, its leader, speaks for a node. They take the whole team's view.
namespace mullion::detail {

/// Of the trees within a node. Ranks that take turns on cores would spend a turn on each level, so they get only one.
int node_radix(const Shape& shape);

/// Each rank's place in the tree over its node, which follows the caches, NUMA domains and sockets. They number as
/// `node` does.
std::vector<Tree> trees_on(const Schedule& node);
inline Tree tree_on(const Schedule& node) { return trees_on(node)[at(node.rank())]; }

/// Combines the node's `in` at its leader. Returns the block that holds the result there.
Block reduce_on_node(Schedule& s, Block in);
void up_node_cost(const Estimate& e);

/// Copies the leader's `blocks` to the node's other ranks.
void broadcast_on_node(Schedule& s, const Blocks& blocks);
void down_node_cost(const Estimate& e);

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
