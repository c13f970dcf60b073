#include "coll/select/defaults.hpp"

#include <algorithm>

#include "rma/channel/board.hpp"

namespace mullion::detail {
namespace {

using namespace algorithms;

constexpr std::size_t kibibyte = 1024;

struct Situation {
  std::size_t bytes;
  std::size_t ranks;
  int nodes;

  [[nodiscard]] bool one_node() const { return nodes == 1; }
  [[nodiscard]] bool one_rank_a_node() const { return at(nodes) == ranks; }
  [[nodiscard]] bool few_ranks() const { return ranks <= (one_node() ? Board::most_ranks : 4); }

  // Whether bandwidth matters more than the number of steps.
  [[nodiscard]] bool large() const { return bytes > (one_node() ? 4 : 64) * kibibyte; }
  [[nodiscard]] bool large_in_all() const { return bytes > (one_node() ? 32 : 256) * kibibyte / ranks; }
};

Schedule::Recipe for_barrier(const Situation& s) {
  if (s.one_node()) return s.few_ranks() ? barrier::linear : barrier::dissemination;
  return s.one_rank_a_node() ? barrier::dissemination : barrier::hierarchical;
}

Schedule::Recipe for_broadcast(const Situation& s) {
  if (s.one_node()) return s.few_ranks() || s.large() ? broadcast::linear : broadcast::knomial;
  if (!s.large() || s.nodes == 2) return broadcast::hierarchical;
  return s.one_rank_a_node() ? broadcast::dbt : broadcast::hierarchical_dbt;
}

Schedule::Recipe for_reduce(const Situation& s) {
  if (s.ranks == 2 || (s.one_node() && s.few_ranks() && !s.large())) return reduce::linear;
  if (!s.large() || s.nodes == 2) return reduce::hierarchical;
  return s.one_node() ? reduce::dbt : reduce::hierarchical_dbt;
}

Schedule::Recipe for_allreduce(const Situation& s) {
  if (s.one_node() ? s.few_ranks() && !s.large() : s.ranks == 2) return allreduce::linear;
  if (!s.large()) return s.one_rank_a_node() ? allreduce::knomial : allreduce::hierarchical;
  if (s.one_node()) return s.bytes / s.ranks >= kibibyte / 4 ? allreduce::two_shot : allreduce::hierarchical;
  return s.one_rank_a_node() && s.bytes / s.ranks > 64 * kibibyte ? allreduce::ring : allreduce::hierarchical_dbt;
}

Schedule::Recipe for_reduce_scatter(const Situation& s) {
  if (s.few_ranks()) return reduce_scatter::linear;
  if (!s.large_in_all()) return reduce_scatter::circulant;
  return s.one_node() ? reduce_scatter::linear : reduce_scatter::ring;
}

Schedule::Recipe for_allgather(const Situation& s) {
  if (s.few_ranks()) return allgather::linear;
  if (!s.large_in_all()) return allgather::bruck;
  return s.one_node() ? allgather::linear : allgather::ring;
}

Schedule::Recipe recipe_for(Collective collective, const Shape& shape, std::size_t bytes) {
  const bool is_total = traits_of(collective).counts == Counts::known_to_all;
  const Situation s{is_total ? bytes / at(shape.size()) : bytes, at(shape.size()), shape.nodes()};
  const bool worth_relaying = !s.few_ranks() && bytes <= (s.one_node() ? 64 : 1024);
  switch (collective) {
    case Collective::barrier: return for_barrier(s);
    case Collective::broadcast: return for_broadcast(s);
    case Collective::reduce: return for_reduce(s);
    case Collective::allreduce: return for_allreduce(s);
    case Collective::reduce_scatter: return for_reduce_scatter(s);
    case Collective::allgather:
    case Collective::allgatherv: return for_allgather(s);
    case Collective::alltoall: return worth_relaying ? alltoall::bruck : alltoall::pairwise;
    case Collective::gather: return worth_relaying ? gather::knomial : gather::linear;
    case Collective::scatter: return worth_relaying ? scatter::knomial : scatter::linear;
    case Collective::fanin: return fanin::knomial;
    case Collective::fanout: return fanout::knomial;
    case Collective::scan: return s.ranks <= 3 || s.bytes / s.ranks > 16 * kibibyte ? scan::chain : scan::doubling;
    case Collective::exscan:
      return s.ranks <= 4 || s.bytes / s.ranks > 16 * kibibyte ? exscan::chain : exscan::doubling;
    case Collective::alltoallv: return alltoall::pairwise;
    case Collective::gatherv: return gather::linear;
    case Collective::scatterv: return scatter::linear;
    case Collective::reduce_scatterv:
      return s.one_node() || s.few_ranks() ? reduce_scatter::linear : reduce_scatter::ring;
  }
  return nullptr;
}

}  // namespace

const Algorithm& default_algorithm(Collective collective, const Shape& shape, std::size_t bytes) {
  const Schedule::Recipe recipe = recipe_for(collective, shape, bytes);
  return *std::ranges::find_if(catalogue(),
                               [&](const Algorithm& a) { return a.collective == collective && a.recipe == recipe; });
}

}  // namespace mullion::detail
