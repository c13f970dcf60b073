#pragma once

#include <span>
#include <string_view>

#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// How contributions are combined. Each is a case of the one before.
enum class Order : std::uint8_t {
  any,
  by_rank,  ///< as an operator that does not commute needs
  fixed,  ///< as MULLION_REPRODUCIBLE promises for good: neighbours in pairs, then pairs of those; in a scan, doubling
};

enum class TeamSizes : std::uint8_t { any, even };

struct Algorithm {
  Collective collective;
  int number;  ///< UCC's, where it has the algorithm
  std::string_view name;
  Schedule::Recipe recipe;
  Order order = Order::any;
  TeamSizes team_sizes = TeamSizes::any;
  std::string_view other_name{};

  [[nodiscard]] bool serves(int ranks) const { return team_sizes == TeamSizes::any || ranks % 2 == 0; }
};

/// Every algorithm. Selection, the checker and the tests find them here.
std::span<const Algorithm> catalogue();

namespace algorithms {

namespace barrier {
void knomial(Schedule& s);
void dissemination(Schedule& s);
void linear(Schedule& s);
void hierarchical(Schedule& s);
}  // namespace barrier

namespace fanin {
void knomial(Schedule& s);
}  // namespace fanin

namespace fanout {
void knomial(Schedule& s);
}  // namespace fanout

namespace broadcast {
void knomial(Schedule& s);
void sag_knomial(Schedule& s);
void dbt(Schedule& s);
void linear(Schedule& s);
void hierarchical(Schedule& s);
void hierarchical_dbt(Schedule& s);
}  // namespace broadcast

namespace reduce {
void knomial(Schedule& s);
void dbt(Schedule& s);
void srg(Schedule& s);
void in_order(Schedule& s);
void linear(Schedule& s);
void hierarchical(Schedule& s);
void hierarchical_dbt(Schedule& s);
}  // namespace reduce

namespace allreduce {
void knomial(Schedule& s);
void sra_knomial(Schedule& s);
void dbt(Schedule& s);
void ring(Schedule& s);
void linear(Schedule& s);
void two_shot(Schedule& s);
void hierarchical(Schedule& s);
void hierarchical_dbt(Schedule& s);
void in_order(Schedule& s);
}  // namespace allreduce

namespace reduce_scatter {
void ring(Schedule& s);
void knomial(Schedule& s);
void linear(Schedule& s);
void circulant(Schedule& s);
void in_order(Schedule& s);
}  // namespace reduce_scatter

namespace scan {
void doubling(Schedule& s);
void chain(Schedule& s);
}  // namespace scan

namespace exscan {
void doubling(Schedule& s);
void chain(Schedule& s);
}  // namespace exscan

namespace allgather {
void knomial(Schedule& s);
void ring(Schedule& s);
void neighbor(Schedule& s);
void bruck(Schedule& s);
void sparbit(Schedule& s);
void linear(Schedule& s);
void batched(Schedule& s);
}  // namespace allgather

namespace alltoall {
void pairwise(Schedule& s);
void bruck(Schedule& s);
}  // namespace alltoall

namespace gather {
void knomial(Schedule& s);
void linear(Schedule& s);
}  // namespace gather

namespace scatter {
void knomial(Schedule& s);
void linear(Schedule& s);
}  // namespace scatter

}  // namespace algorithms
}  // namespace mullion::detail
