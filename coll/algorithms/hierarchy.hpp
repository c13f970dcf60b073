#pragma once

#include "coll/algorithms/patterns.hpp"

// The pieces of the algorithms that know where ranks run. They take the whole team's view.
//
// With a leader, one rank speaks for its node. With rails, each rank speaks for it about one part of the data, to the
// ranks with the same place on the other nodes. There are as many rails as the largest node has ranks.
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

/// What either way costs more if each lane carries half: as many messages again, but no more bytes or steps.
void second_lane_cost(const Estimate& e);

void rounds_by_levels_cost(const Estimate& e);

/// Combines the node's `blocks`, each at the rank that serves that rail. Returns this rank's rails with their results.
std::vector<std::pair<int, Block>> combine_for_rails(Schedule& s, const Blocks& blocks);

/// `whole`, cut into a block for each rail.
Blocks rails_of(const Schedule& s, Block whole);

/// Neighbouring rails use the two trees of a double tree, so that all nodes send alike.
inline Lane tree_of_rail(int rail) { return rail % 2 == 0 ? Lane::first : Lane::second; }

/// The blocks of a node's ranks, as `block_of` gives them.
template <class BlockOf>
Blocks blocks_on(const Schedule& s, int node, BlockOf block_of) {
  Blocks blocks;
  for (const int rank : s.shape().ranks_on(node)) blocks.push_back(block_of(rank));
  return blocks;
}

}  // namespace mullion::detail
