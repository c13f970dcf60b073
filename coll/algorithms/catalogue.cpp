#include "coll/algorithms/catalogue.hpp"

#include <array>

namespace mullion::detail {

// A v form shares its plain form's code: a schedule gets each block's size from the call.
std::span<const Algorithm> catalogue() {
  using namespace algorithms;
  static constexpr auto table = std::to_array<Algorithm>({
      {Collective::barrier, 0, "knomial", barrier::knomial},
      {Collective::barrier, 1, "dissemination", barrier::dissemination},
      {Collective::barrier, 2, "linear", barrier::linear},
      {Collective::barrier, 3, "hierarchical", barrier::hierarchical},
      {Collective::fanin, 0, "knomial", fanin::knomial},
      {Collective::fanout, 0, "knomial", fanout::knomial},
      {Collective::broadcast, 0, "knomial", broadcast::knomial},
      {Collective::broadcast, 1, "sag_knomial", broadcast::sag_knomial},
      {Collective::broadcast, 2, "dbt", broadcast::dbt},
      {Collective::broadcast, 3, "linear", broadcast::linear},
      {Collective::broadcast, 4, "hierarchical", broadcast::hierarchical},
      {Collective::broadcast, 5, "hierarchical_dbt", broadcast::hierarchical_dbt},
      {Collective::reduce, 0, "knomial", reduce::knomial},
      {Collective::reduce, 1, "dbt", reduce::dbt},
      {Collective::reduce, 2, "srg", reduce::srg},
      {Collective::reduce, 3, "in_order", reduce::in_order, Order::fixed},
      {Collective::reduce, 4, "linear", reduce::linear, Order::by_rank},
      {Collective::reduce, 5, "hierarchical", reduce::hierarchical},
      {Collective::reduce, 6, "hierarchical_dbt", reduce::hierarchical_dbt},
      {Collective::allreduce, 0, "knomial", allreduce::knomial, Order::by_rank},
      {Collective::allreduce, 1, "sra_knomial", allreduce::sra_knomial},
      {Collective::allreduce, 3, "dbt", allreduce::dbt},
      {Collective::allreduce, 4, "ring", allreduce::ring},
      {Collective::allreduce, 5, "linear", allreduce::linear, Order::by_rank},
      {Collective::allreduce, 6, "two_shot", allreduce::two_shot},
      {Collective::allreduce, 7, "hierarchical", allreduce::hierarchical},
      {Collective::allreduce, 8, "hierarchical_dbt", allreduce::hierarchical_dbt},
      {Collective::allreduce, 9, "in_order", allreduce::in_order, Order::fixed},
      {Collective::reduce_scatter, 0, "ring", reduce_scatter::ring},
      {Collective::reduce_scatter, 1, "knomial", reduce_scatter::knomial},
      {Collective::reduce_scatter, 2, "linear", reduce_scatter::linear},
      {Collective::reduce_scatter, 3, "circulant", reduce_scatter::circulant},
      {Collective::reduce_scatter, 4, "in_order", reduce_scatter::in_order, Order::fixed},
      {Collective::reduce_scatterv, 0, "ring", reduce_scatter::ring},
      {Collective::reduce_scatterv, 1, "linear", reduce_scatter::linear},
      {Collective::reduce_scatterv, 2, "in_order", reduce_scatter::in_order, Order::fixed},
      {Collective::scan, 0, "doubling", scan::doubling, Order::fixed},
      {Collective::scan, 1, "chain", scan::chain, Order::by_rank},
      {Collective::exscan, 0, "doubling", exscan::doubling, Order::fixed},
      {Collective::exscan, 1, "chain", exscan::chain, Order::by_rank},
      {Collective::allgather, 0, "knomial", allgather::knomial},
      {Collective::allgather, 1, "ring", allgather::ring},
      {Collective::allgather, 2, "neighbor", allgather::neighbor, Order::any, TeamSizes::even},
      {Collective::allgather, 3, "bruck", allgather::bruck},
      {Collective::allgather, 4, "sparbit", allgather::sparbit},
      {Collective::allgather, 5, "linear", allgather::linear},
      {Collective::allgather, 6, "batched", allgather::batched, Order::any, TeamSizes::any, "linear_batched"},
      {Collective::allgatherv, 0, "ring", allgather::ring},
      {Collective::allgatherv, 1, "knomial", allgather::knomial},
      {Collective::allgatherv, 2, "linear", allgather::linear},
      {Collective::allgatherv, 3, "bruck", allgather::bruck},
      {Collective::alltoall, 0, "pairwise", alltoall::pairwise},
      {Collective::alltoall, 1, "bruck", alltoall::bruck},
      {Collective::alltoallv, 0, "pairwise", alltoall::pairwise},
      {Collective::gather, 0, "knomial", gather::knomial},
      {Collective::gather, 1, "linear", gather::linear},
      {Collective::gatherv, 0, "linear", gather::linear},
      {Collective::scatter, 0, "knomial", scatter::knomial},
      {Collective::scatter, 1, "linear", scatter::linear},
      {Collective::scatterv, 0, "linear", scatter::linear},
  });
  return table;
}

}  // namespace mullion::detail
