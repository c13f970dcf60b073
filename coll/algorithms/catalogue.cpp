#include "coll/algorithms/catalogue.hpp"

#include <array>

namespace mullion::detail {

std::span<const Algorithm> catalogue() {
  using namespace algorithms;
  static constexpr auto table = std::to_array<Algorithm>({
      {Collective::barrier, "linear", barrier::linear},
      {Collective::barrier, "dissemination", barrier::dissemination},
      {Collective::barrier, "hierarchical", barrier::hierarchical},
      {Collective::broadcast, "linear", broadcast::linear},
      {Collective::broadcast, "knomial", broadcast::knomial},
      {Collective::broadcast, "dbt", broadcast::dbt},
      {Collective::broadcast, "hierarchical", broadcast::hierarchical},
      {Collective::broadcast, "hierarchical_dbt", broadcast::hierarchical_dbt},
      {Collective::reduce, "linear", reduce::linear, Order::by_rank},
      {Collective::reduce, "dbt", reduce::dbt},
      {Collective::reduce, "hierarchical", reduce::hierarchical},
      {Collective::reduce, "hierarchical_dbt", reduce::hierarchical_dbt},
      {Collective::allreduce, "linear", allreduce::linear, Order::by_rank},
      {Collective::allreduce, "knomial", allreduce::knomial},
      {Collective::allreduce, "two_shot", allreduce::two_shot},
      {Collective::allreduce, "ring", allreduce::ring},
      {Collective::allreduce, "hierarchical", allreduce::hierarchical},
      {Collective::allreduce, "hierarchical_dbt", allreduce::hierarchical_dbt},
      {Collective::reduce_scatter, "linear", reduce_scatter::linear},
      {Collective::reduce_scatter, "ring", reduce_scatter::ring},
      {Collective::reduce_scatter, "circulant", reduce_scatter::circulant},
      {Collective::allgather, "linear", allgather::linear},
      {Collective::allgather, "ring", allgather::ring},
      {Collective::allgather, "bruck", allgather::bruck},
      {Collective::alltoall, "pairwise", alltoall::pairwise},
      {Collective::alltoall, "bruck", alltoall::bruck},
      {Collective::gather, "linear", gather::linear},
      {Collective::gather, "knomial", gather::knomial},
      {Collective::scatter, "linear", scatter::linear},
      {Collective::scatter, "knomial", scatter::knomial},
  });
  return table;
}

}  // namespace mullion::detail
