#pragma once

#include <span>
#include <string_view>

#include "coll/model/estimate.hpp"
#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// How contributions are combined. Each is a case of the one before.
enum class Order : std::uint8_t {
  any,
  by_rank,  ///< as an operator that does not commute needs
  fixed,  ///< as MULLION_REPRODUCIBLE promises for good: neighbours in pairs, then pairs of those; in a scan, doubling
};

/// Whether its messages go by the team's ordinary channels, or by puts and gets on exposed buffers.
enum class Sides : std::uint8_t { two, one };

enum class TeamSizes : std::uint8_t { any, even };

struct Algorithm {
  Collective collective;
  int number;  ///< UCC's, where it has the algorithm
  std::string_view name;
  Schedule::Recipe recipe;
  Estimate::Formula cost = nullptr;
  Order order = Order::any;
  Sides sides = Sides::two;
  TeamSizes team_sizes = TeamSizes::any;
  std::string_view other_name{};

  [[nodiscard]] bool follows_nodes() const { return name.starts_with("hierarchical") || name == "rails"; }
  [[nodiscard]] bool runs_on_device() const { return name != "hybrid"; }  ///< whose frames only the host can fill
  [[nodiscard]] bool serves(int ranks) const { return team_sizes == TeamSizes::any || ranks % 2 == 0; }
};

/// Every algorithm. Selection, the checker and the tests find them here.
std::span<const Algorithm> catalogue();

namespace algorithms {

using Steps = void(Schedule&);
using Cost = void(const Estimate&);

namespace barrier {
Steps dissemination, hierarchical, knomial, linear;
Cost dissemination_cost, hierarchical_cost, knomial_cost, linear_cost;
}  // namespace barrier

namespace fanin {
Steps knomial;
Cost knomial_cost;
}  // namespace fanin

namespace fanout {
Steps knomial;
Cost knomial_cost;
}  // namespace fanout

namespace broadcast {
Steps dbt, hierarchical, hierarchical_dbt, knomial, linear, sag_knomial;
Cost dbt_cost, hierarchical_cost, hierarchical_dbt_cost, knomial_cost, linear_cost, sag_knomial_cost;
}  // namespace broadcast

namespace reduce {
Steps dbt, hierarchical, hierarchical_dbt, in_order, knomial, linear, rails, srg;
Cost dbt_cost, hierarchical_cost, hierarchical_dbt_cost, in_order_cost, knomial_cost, linear_cost, rails_cost, srg_cost;
}  // namespace reduce

namespace allreduce {
Steps dbt, hierarchical, hierarchical_dbt, in_order, knomial, linear, rails, ring, sliding_window, sra_knomial,
    two_shot;
Cost dbt_cost, hierarchical_cost, hierarchical_dbt_cost, in_order_cost, knomial_cost, linear_cost, rails_cost,
    ring_cost, sliding_window_cost, sra_knomial_cost, two_shot_cost;
}  // namespace allreduce

namespace reduce_scatter {
Steps circulant, in_order, knomial, linear, rails, ring;
Cost circulant_cost, in_order_cost, knomial_cost, linear_cost, rails_cost, ring_cost;
}  // namespace reduce_scatter

namespace scan {
Steps chain, doubling;
Cost chain_cost, doubling_cost;
}  // namespace scan

namespace exscan {
Steps chain, doubling;
Cost chain_cost, doubling_cost;
}  // namespace exscan

namespace allgather {
Steps batched, bruck, hierarchical, knomial, linear, neighbor, rails, ring, sparbit;
Cost batched_cost, bruck_cost, hierarchical_cost, knomial_cost, linear_cost, neighbor_cost, rails_cost, ring_cost,
    sparbit_cost;
}  // namespace allgather

namespace alltoall {
Steps bruck, hierarchical, hybrid, onesided, pairwise;
Cost bruck_cost, hierarchical_cost, hybrid_cost, onesided_cost, pairwise_cost;
}  // namespace alltoall

namespace gather {
Steps knomial, linear;
Cost knomial_cost, linear_cost;
}  // namespace gather

namespace scatter {
Steps knomial, linear;
Cost knomial_cost, linear_cost;
}  // namespace scatter

}  // namespace algorithms
}  // namespace mullion::detail
