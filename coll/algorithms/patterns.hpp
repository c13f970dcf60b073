#pragma once

#include <functional>

#include "coll/model/estimate.hpp"
#include "coll/schedule/schedule.hpp"
#include "coll/schedule/tree.hpp"

// The pieces from which several algorithms are composed, with their costs. Each works on any view of a team, of one
// rank too.
namespace mullion::detail {

inline Tree knomial_tree(const Schedule& s, int radix) { return knomial_tree(s.rank(), s.size(), s.root(), radix); }

/// Calls `body(lane's view, lane, half)` for both lanes. `half(block)` is that lane's half of the block.
template <class Body>
void on_both_lanes(Schedule& s, Body body) {
  for (const Lane lane : {Lane::first, Lane::second}) {
    Schedule view = s.on_lane(lane);
    body(view, lane, [lane](Block block) { return block.part(static_cast<int>(lane), 2); });
  }
}

/// The blocks of `count` ranks from `first` on around the ring, as `block_of` gives them.
template <class BlockOf>
Blocks blocks_from(const Schedule& s, int first, int count, BlockOf block_of) {
  Blocks blocks;
  for (int i = 0; i < count; ++i) blocks.push_back(block_of((first + i) % s.size()));
  return blocks;
}

/// Combines every rank's `in` into the top rank's `out`.
void reduce_up(Schedule& s, const Tree& tree, const Blocks& in, const Blocks& out);
inline void reduce_up(Schedule& s, const Tree& tree, Block in, Block out) {
  reduce_up(s, tree, Blocks{in}, Blocks{out});
}
void up_tree_cost(const Estimate& e, int radix);

/// Copies the top rank's `in` into every rank's `out`.
void broadcast_down(Schedule& s, const Tree& tree, const Blocks& in, const Blocks& out);
inline void broadcast_down(Schedule& s, const Tree& tree, Block in, Block out) {
  broadcast_down(s, tree, Blocks{in}, Blocks{out});
}
void down_tree_cost(const Estimate& e, int radix);

/// Either way, with each half in one tree of a double binary tree.
void double_tree_cost(const Estimate& e);

/// Either way in a k-nomial tree, each rank with the blocks of its subtree.
void subtrees_cost(const Estimate& e, int radix);

/// A scan of `in` into the output, among the ranks from `first` on.
void scan_by_doubling(Schedule& s, int first, Block in);

/// Sends `blocks[r]` straight to rank r. Returns the last step, which combines this rank's block; the caller says where
/// the result goes. Without `blocks` they are the input's.
StepBuilder scatter_and_combine(Schedule& s, const Blocks& blocks);
StepBuilder scatter_and_combine(Schedule& s);

/// Of that, and of swap_in_pairs().
void each_to_each_cost(const Estimate& e);

/// A reduce-scatter around the ring. Returns the last step, which combines the block of this rank.
StepBuilder combine_around_ring(Schedule& s);

/// Receives the other ranks' output blocks from the left and passes them on. This rank's own has been sent.
void pass_around_ring(Schedule& s);

/// Either of those.
void around_ring_cost(const Estimate& e);

/// Receives every other rank's output block straight from that rank.
void receive_all_blocks(Schedule& s, Access access = Access::put);
void all_blocks_cost(const Estimate& e);

/// The same by put or get, which takes a note each way and three round trips.
void one_sided_cost(const Estimate& e);

/// Bruck's allgather. A rank holds the blocks of a run of ranks from itself on, and each step makes that run `radix`
/// times as long. It starts with `blocks_of(its rank)`.
void gather_in_runs(Schedule& s, int radix, const std::function<Blocks(int rank)>& blocks_of);
void gather_in_runs_cost(const Estimate& e, int radix, double blocks_a_rank = 1);

/// Bruck's alltoall. `held[d]` is for the rank d ahead, and makes one hop for each bit of d. What comes from the rank d
/// behind ends in `ends[d]`. On the way they rest in `spare`, which may be `held`. All have one size.
void relay_by_bits(Schedule& s, Blocks held, const Blocks& spare, const Blocks& ends);
void relay_by_bits_cost(const Estimate& e);

/// In turn i, the ranks that add up to i swap those of their blocks that are `wanted`.
void swap_in_pairs(Schedule& s, const std::function<bool(int peer, const Block& block)>& wanted);

/// Fills the output of a neighbourhood collective. No receive waits for a send, or for one from another rank, so no
/// graph can deadlock.
void receive_from_neighbors(Schedule& s);

/// For the two neighbours of a ring. An algorithm is chosen from what all ranks know, and their degrees are not that.
void neighbors_cost(const Estimate& e, Route route);

}  // namespace mullion::detail
