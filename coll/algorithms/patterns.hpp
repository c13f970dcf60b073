#pragma once

#include "coll/schedule/schedule.hpp"
#include "coll/schedule/tree.hpp"

// The pieces from which several algorithms are composed. Each works on any view of a team, of one rank too.
namespace mullion::detail {

inline constexpr int node_radix = 8;

inline Tree knomial_tree(const Schedule& s, int radix) { return knomial_tree(s.rank(), s.size(), s.root(), radix); }

/// Calls `body(lane's view, lane, half)` for both lanes. `half(block)` is that lane's half of the block.
template <class Body>
void on_both_lanes(Schedule& s, Body body) {
  for (const Lane lane : {Lane::first, Lane::second}) {
    Schedule view = s.on_lane(lane);
    body(view, lane, [lane](Block block) { return block.part(static_cast<int>(lane), 2); });
  }
}

/// Combines every rank's `in` into the top rank's `out`.
void reduce_up(Schedule& s, const Tree& tree, Block in, Block out);

/// Copies the top rank's `in` into every rank's `out`.
void broadcast_down(Schedule& s, const Tree& tree, Block in, Block out);

/// Combines the node's `in` at its leader. Returns the block that holds the result there.
Block reduce_on_node(Schedule& s, Block in);

/// Copies the leader's `block` to the node's other ranks.
void broadcast_on_node(Schedule& s, Block block);

/// A scan of `in` into the output, among the ranks from `first` on.
void scan_by_doubling(Schedule& s, int first, Block in);

/// Sends block r of the input straight to rank r. Returns the last step, which combines this rank's block; the caller
/// says where the result goes.
StepBuilder scatter_and_combine(Schedule& s);

/// A reduce-scatter around the ring. Returns the last step, which combines the block of this rank.
StepBuilder combine_around_ring(Schedule& s);

/// Receives the other ranks' output blocks from the left and passes them on. This rank's own has been sent.
void pass_around_ring(Schedule& s);

/// Receives every other rank's output block straight from that rank, by put.
void receive_all_blocks(Schedule& s);

/// The blocks of `count` ranks from `first` on around the ring, as `block_of` gives them.
template <class BlockOf>
Blocks blocks_from(const Schedule& s, int first, int count, BlockOf block_of) {
  Blocks blocks;
  for (int i = 0; i < count; ++i) blocks.push_back(block_of((first + i) % s.size()));
  return blocks;
}

}  // namespace mullion::detail
