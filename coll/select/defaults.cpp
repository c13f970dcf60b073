#include "coll/select/defaults.hpp"

#include <algorithm>
#include <tuple>

#include "rma/channel/board.hpp"

namespace mullion::detail {
namespace {

// Empty for a collective that has no such algorithm.
std::optional<Schedule::Recipe> by_leaders(Collective collective) {
  using namespace algorithms;
  switch (collective) {
    case Collective::barrier: return barrier::hierarchical;
    case Collective::broadcast: return broadcast::hierarchical;
    case Collective::reduce: return reduce::hierarchical;
    case Collective::allreduce: return allreduce::hierarchical;
    case Collective::reduce_scatter: return reduce_scatter::hierarchical;
    case Collective::allgather: return allgather::hierarchical;
    case Collective::alltoall: return alltoall::hierarchical;
    case Collective::gather: return gather::hierarchical;
    case Collective::scatter: return scatter::hierarchical;
    default: return std::nullopt;
  }
}

// Where ranks take turns on cores, each message costs them all. But in a reduce_scatter one rank combines all the data.
bool crowd_needs_leaders(Collective collective, const Shape& shape, std::size_t bytes) {
  constexpr std::size_t most_for_one_rank = std::size_t{32} << 10U;
  if (!shape.is_crowded() || shape.size() > Board::most_crowded_ranks || bytes > Board::capacity) return false;
  const bool has_leaders = shape.nodes() > 1 && shape.largest_node() > 1;
  if (collective != Collective::reduce_scatter) return has_leaders && by_leaders(collective);
  return (has_leaders || shape.largest_node() > Board::most_ranks) && bytes * at(shape.size()) <= most_for_one_rank;
}

// What measured best on two ranks, and on more ranks than cores. It also serves a small node's broadcasts, its small
// calls, whose bits must be the board's, and calls without a size to predict from.
bool measured_best(const Algorithm& algorithm, const Shape& shape, std::size_t bytes) {
  const Collective collective = algorithm.collective;
  if (const std::optional<Schedule::Recipe> steps = steps_on_board(collective, shape, bytes))
    return algorithm.recipe == steps;
  if (bytes < direct_limit_of(collective, shape) && shape.size() > Board::most_ranks)
    return algorithm.abilities.is_direct;
  if (crowd_needs_leaders(collective, shape, bytes)) return algorithm.recipe == by_leaders(collective);
  const bool has_board = shape.nodes() == 1 && shape.size() <= Board::most_ranks;
  const bool is_small = has_board && (bytes <= Board::capacity || collective == Collective::broadcast);
  if (traits_of(collective).counts != Counts::known_to_each_pair && shape.size() > 2 && !is_small) return false;
  const bool shares_the_work =
      collective == Collective::allreduce && has_board && bytes > Board::capacity_for(shape.size());
  return shares_the_work ? algorithm.recipe == algorithms::allreduce::two_shot : algorithm.abilities.is_direct;
}

// The model's price for contention is a guess, so it is not trusted with the worst of it.
std::string_view objection_on_large_node(const Algorithm& algorithm, const Shape& shape, std::size_t bytes,
                                         const Estimate::Totals& cost) {
  constexpr int most_neighbours = 64;
  constexpr std::size_t largest_for_a_tree = 4096;
  constexpr std::string_view many_flags = "its flags grow with the square of a node's ranks";
  constexpr std::string_view many_readers = "too many ranks read one cache line";
  const CollectiveTraits& traits = traits_of(algorithm.collective);
  const bool is_small = bytes / at(traits.counts == Counts::known_to_all ? shape.size() : 1) <= largest_for_a_tree;
  const bool is_large_node = shape.largest_node() > most_neighbours;
  const bool has_many_flags = is_large_node && cost.flags > most_neighbours;
  const bool has_many_readers = cost.readers > most_neighbours && shape.nodes() == 1;

  // Only for these does the catalogue have an algorithm that crosses less often than the others.
  const bool can_cross_less = index_of(algorithm.collective) < basic_collective_count &&
                              (traits.reduces || algorithm.collective == Collective::broadcast ||
                               algorithm.collective == Collective::allgather);
  const bool spans_sockets = shape.size() > Board::most_ranks && shape.most_sockets() > 1 && shape.nodes() == 1;
  const bool has_blocks = has_all(traits.input) || has_all(traits.output);
  if (spans_sockets && can_cross_less && !(has_blocks && is_small) && !algorithm.abilities.follows_sockets)
    return "ignores the sockets";

  // Where each rank has a block for each, saving flags costs copies of the blocks.
  if (traits.input == Extent::all) return has_many_flags && cost.lines < 2 * cost.flags ? many_flags : "";
  if (traits.output == Extent::all) {
    if (is_large_node && is_small && cost.common_flags > most_neighbours) return many_flags;
    return has_many_readers ? many_readers : "";
  }
  if (has_blocks) return "";

  constexpr double lines_that_hide_a_flag = 64;
  if (has_many_flags && cost.lines < cost.flags * lines_that_hide_a_flag) return many_flags;
  if (has_many_readers) return many_readers;
  const bool has_domains = shape.size() > Board::most_ranks && shape.largest_domain() < shape.largest_node();
  return has_domains && is_small && !algorithm.abilities.follows_nodes ? "ignores the caches" : "";
}

std::string_view objection_to(const Algorithm& algorithm, const Shape& shape, std::size_t bytes,
                              const Estimate::Totals& cost) {
  const CollectiveTraits& traits = traits_of(algorithm.collective);
  if (algorithm.abilities.is_for_board) return "is for the smallest calls on one large node";
  if (algorithm.abilities.is_for_crowds) return "is for small calls of ranks that take turns on cores";
  if (algorithm.abilities.is_one_sided) return "needs a window, which only a rule asks for";
  if (!has_all(traits.input) && !has_all(traits.output) && cost.messages + cost.blocks > 1024) {
    return "its plan takes too long to build";
  }
  // An allgather holds it in the output.
  const bool relays = cost.blocks > 0 && (has_all(traits.input) || traits.output == Extent::all_at_root);
  if (relays && bytes > (std::size_t{32} << 20U) / at(shape.size())) return "holds too much of other ranks' data";
  const bool only_relays = relays && traits.rooted && algorithm.abilities.follows_nodes;  // which saves no bytes
  if (only_relays && bytes > Board::capacity) return "passes large blocks through a leader";
  if (shape.largest_node() == 1) return algorithm.abilities.follows_nodes ? "needs several ranks on a node" : "";
  if (const std::string_view objection = objection_on_large_node(algorithm, shape, bytes, cost); !objection.empty())
    return objection;
  // A real network is more often slower than the model's than faster, so what can follow the nodes does.
  return shape.nodes() > 1 && !has_all(traits.input) && !algorithm.abilities.follows_nodes ? "ignores the nodes" : "";
}

}  // namespace

// Beyond 16 ranks, each could read from all the others only if they take turns, and so poll no line together. Even then
// one rank had better do a sum for all, unless it is very small.
std::size_t direct_limit_of(Collective collective, const Shape& shape) {
  const int ranks = shape.size();
  const CollectiveTraits& traits = traits_of(collective);
  const bool is_uneven = traits.counts != Counts::equal;
  const int largest_team = shape.is_crowded() && !is_uneven ? Board::most_crowded_ranks : Board::most_ranks;
  if (index_of(collective) >= basic_collective_count && !is_uneven) return 0;
  if (shape.nodes() > 1 || ranks == 1 || ranks > largest_team) return 0;
  if (ranks > Board::most_ranks && collective == Collective::allreduce) return Board::capacity / at(ranks) + 1;
  const std::size_t blocks = is_uneven ? 1 : blocks_in(traits.input, ranks, true);
  return (is_uneven ? Board::capacity : Board::capacity_for(ranks)) / (blocks > 1 ? blocks - 1 : 1) + 1;
}

std::size_t steps_limit_of(Collective collective, const Shape& shape) {
  using enum Collective;
  if (collective != barrier && collective != broadcast && collective != reduce && collective != allreduce) return 0;
  const Board::Rings rings = Board::Rings::of(shape);
  return rings.long_ones > 0 ? Board::capacity + 1 : rings.short_ones > 0 ? Board::short_capacity + 1 : 0;
}

std::optional<Schedule::Recipe> steps_on_board(Collective collective, const Shape& shape, std::size_t bytes) {
  if (bytes >= steps_limit_of(collective, shape) || bytes < direct_limit_of(collective, shape)) return std::nullopt;
  using namespace algorithms;
  if (shape.nodes() > 1 || shape.is_crowded() || bytes > Board::short_capacity) return by_leaders(collective);
  switch (collective) {
    case Collective::barrier: return barrier::levels;
    case Collective::allreduce: return allreduce::levels;
    case Collective::broadcast: return broadcast::levels;
    default: return reduce::hierarchical;
  }
}

Estimate::Totals predict(const Algorithm& algorithm, const Shape& shape, std::size_t bytes, const Machine& machine) {
  const CollectiveTraits& traits = traits_of(algorithm.collective);
  const double block = static_cast<double>(bytes) / (traits.counts == Counts::known_to_all ? shape.size() : 1);
  Estimate::Totals totals = Estimate::of(algorithm.cost, shape, block, default_radix, machine);
  if (has_all(traits.input) || has_all(traits.output)) totals.core += block * machine.cache.per_byte;  // a rank's own
  return totals;
}

std::vector<Rating> ratings(Collective collective, const Shape& shape, std::size_t bytes) {
  std::vector<Rating> rated;
  for (const Algorithm& algorithm : catalogue()) {
    if (algorithm.collective != collective) continue;
    const Estimate::Totals cost = predict(algorithm, shape, bytes);
    rated.push_back(
        {&algorithm, cost, measured_best(algorithm, shape, bytes), objection_to(algorithm, shape, bytes, cost)});
  }
  std::ranges::sort(rated, {}, [](const Rating& rating) {
    return std::tuple{!rating.measured_best, !rating.objection.empty(), rating.cost.nanoseconds(), rating.algorithm};
  });
  return rated;
}

}  // namespace mullion::detail
