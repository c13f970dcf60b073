#include "coll/selection.hpp"

#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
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

}  // namespace

Schedule::Recipe select_algorithm(Collective collective, const Shape& shape, std::size_t bytes) {
  const Situation s{bytes, at(shape.size()), shape.nodes()};
  const bool worth_relaying = !s.few_ranks() && bytes <= (s.one_node() ? 64 : 1024);
  switch (collective) {
    case Collective::barrier: return for_barrier(s);
    case Collective::broadcast: return for_broadcast(s);
    case Collective::reduce: return for_reduce(s);
    case Collective::allreduce: return for_allreduce(s);
    case Collective::reduce_scatter: return for_reduce_scatter(s);
    case Collective::allgather: return for_allgather(s);
    case Collective::alltoall: return worth_relaying ? alltoall::bruck : alltoall::pairwise;
    case Collective::gather: return worth_relaying ? gather::knomial : gather::linear;
    case Collective::scatter: return worth_relaying ? scatter::knomial : scatter::linear;
  }
  return nullptr;
}

std::size_t direct_limit(Collective collective, const Shape& shape) {
  constexpr std::size_t largest_block = 2 * kibibyte;
  if (shape.nodes() > 1 || shape.size() == 1 || shape.size() > Board::most_ranks) return 0;
  const std::size_t blocks = blocks_in(traits_of(collective).input, shape.size(), true);
  return std::min(largest_block, Board::capacity / (blocks > 1 ? blocks - 1 : 1)) + 1;
}

}  // namespace mullion::detail
