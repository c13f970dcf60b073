#pragma once

#include <span>
#include <string_view>

#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// Whether contributions are combined in the order of the ranks, as an operator that does not commute needs.
enum class Order : std::uint8_t { any, by_rank };

struct Algorithm {
  Collective collective;
  std::string_view name;
  Schedule::Recipe recipe;
  Order order = Order::any;
};

/// Every algorithm. The checker and the tests find them here.
std::span<const Algorithm> catalogue();

namespace algorithms {

namespace barrier {
void linear(Schedule& s);
void dissemination(Schedule& s);
void hierarchical(Schedule& s);
}  // namespace barrier

namespace broadcast {
void linear(Schedule& s);
void knomial(Schedule& s);
void dbt(Schedule& s);
void hierarchical(Schedule& s);
void hierarchical_dbt(Schedule& s);
}  // namespace broadcast

namespace reduce {
void linear(Schedule& s);
void dbt(Schedule& s);
void hierarchical(Schedule& s);
void hierarchical_dbt(Schedule& s);
}  // namespace reduce

namespace allreduce {
void linear(Schedule& s);
void knomial(Schedule& s);
void two_shot(Schedule& s);
void ring(Schedule& s);
void hierarchical(Schedule& s);
void hierarchical_dbt(Schedule& s);
}  // namespace allreduce

namespace reduce_scatter {
void linear(Schedule& s);
void ring(Schedule& s);
void circulant(Schedule& s);
}  // namespace reduce_scatter

namespace allgather {
void linear(Schedule& s);
void ring(Schedule& s);
void bruck(Schedule& s);
}  // namespace allgather

namespace alltoall {
void pairwise(Schedule& s);
void bruck(Schedule& s);
}  // namespace alltoall

namespace gather {
void linear(Schedule& s);
void knomial(Schedule& s);
}  // namespace gather

namespace scatter {
void linear(Schedule& s);
void knomial(Schedule& s);
}  // namespace scatter

}  // namespace algorithms
}  // namespace mullion::detail
