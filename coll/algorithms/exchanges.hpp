#pragma once

#include "coll/model/estimate.hpp"
#include "coll/schedule/knomial_pattern.hpp"
#include "coll/schedule/schedule.hpp"

// The pieces of the algorithms that multiply or divide recursively. A list of blocks has one for each member of the
// pattern, or for each rank.
namespace mullion::detail {

inline KnomialPattern pattern_of(const Schedule& s) { return {s.rank(), s.size(), s.root(), s.radix()}; }

/// `whole`, cut into a block for each member.
Blocks parts_of(Block whole, const KnomialPattern& pattern);

/// An allreduce: each group exchanges all that it has, and combines in rank order.
void recursive_exchange(Schedule& s, Block in, Block out);
void recursive_exchange_cost(const Estimate& e);

/// A reduce-scatter among the members, to which extra ranks contribute. `result` gets this member's blocks.
void combine_by_dividing(Schedule& s, const KnomialPattern& pattern, const Blocks& inputs, const Blocks& result);
void dividing_cost(const Estimate& e, double whole);

/// Whether the blocks were scattered down the same pattern, so that a group's first member has all the group's.
enum class Scattered : std::uint8_t { no, yes };

/// An allgather among the members, each of which starts with its own blocks.
void gather_by_multiplying(Schedule& s, const KnomialPattern& pattern, const Blocks& blocks,
                           Scattered scattered = Scattered::no);
void multiplying_cost(const Estimate& e, double whole);

/// Copies `blocks` from each member to its extra rank.
void serve_extras(Schedule& s, const KnomialPattern& pattern, const Blocks& blocks);

/// One message of `size` between each extra rank and its proxy.
void extras_cost(const Estimate& e, double size);

}  // namespace mullion::detail
