#include "coll/schedule/levels.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <span>

namespace mullion::detail {
namespace {

using Ranks = std::span<const int>;

// Cuts ranks that are sorted by their places, at the highest level where those differ, or else into single ranks.
std::vector<Ranks> parts_of(Ranks group, const Shape& shape) {
  const auto differ = [&](Locality::Level level, int one, int other) {
    return shape.locality_of(one).place(level) != shape.locality_of(other).place(level);
  };
  const auto* const level = std::ranges::find_if(
      Locality::levels, [&](Locality::Level each) { return differ(each, group.front(), group.back()); });
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (i == 0 || level == Locality::levels.end() || differ(*level, group[i - 1], group[i])) starts.push_back(i);
  }
  const std::size_t count = starts.size();
  const auto bundles = at(bundles_for(static_cast<int>(count)));
  starts.push_back(group.size());
  std::vector<Ranks> parts;
  for (std::size_t i = 0; i < bundles; ++i) {
    const std::size_t start = starts[i * count / bundles];
    parts.push_back(group.subspan(start, starts[(i + 1) * count / bundles] - start));
  }
  return parts;
}

std::vector<int> ranks_by_place(const Shape& shape) {
  std::vector<int> ranks(at(shape.size()));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, {}, [&](int each) { return shape.locality_of(each).place(Locality::Level::inner); });
  return ranks;
}

void add_smallest_groups(Ranks group, const Shape& shape, std::vector<Ranks>& groups) {
  const std::vector<Ranks> parts = parts_of(group, shape);
  if (parts.size() == group.size()) return groups.push_back(group);
  for (const Ranks part : parts) add_smallest_groups(part, shape, groups);
}

std::vector<Ranks> caches_of(Ranks ranks, const Shape& shape) {
  std::vector<Ranks> caches;
  for (auto first = ranks.begin(); first != ranks.end(); first += std::ssize(caches.back())) {
    const auto place_of = [&](int rank) { return shape.locality_of(rank).place(Locality::Level::inner); };
    caches.emplace_back(first, std::ranges::upper_bound(first, ranks.end(), place_of(*first), {}, place_of));
  }
  return caches;
}

// `own` points to this rank in `group`.
std::vector<Round> rounds_within(Ranks group, const int* own, const Shape& shape) {
  std::vector<Round> rounds;
  while (group.size() > 1) {
    const std::vector<Ranks> parts = parts_of(group, shape);
    group = *std::ranges::find_if(parts, [&](Ranks part) { return own <= &part.back(); });
    const auto place = static_cast<std::size_t>(own - group.data());
    Round& round = rounds.emplace_back();
    for (const Ranks part : parts) {
      round.sources.push_back(part[place % part.size()]);
      for (std::size_t i = place; part.data() != group.data() && i < part.size(); i += group.size())
        round.receivers.push_back(part[i]);
    }
  }
  std::ranges::reverse(rounds);
  return rounds;
}

// Joiner j of each cache takes the caches j, j + joiners and so on, which lie on different sockets.
std::vector<Round> rounds_with_joiners(std::span<const Ranks> caches, std::size_t joiners, const int* own,
                                       const Shape& shape) {
  const auto here = static_cast<std::size_t>(
      std::ranges::find_if(caches, [&](Ranks cache) { return own <= &cache.back(); }) - caches.begin());
  const Ranks cache = caches[here];
  const auto place = static_cast<std::size_t>(own - cache.data());

  Round across;
  for (std::size_t there = place; place < joiners && there < caches.size(); there += joiners)
    across.sources.push_back(there == here ? *own : caches[there][here % caches[there].size()]);
  for (std::size_t there = place; there < caches.size(); there += cache.size()) {
    if (there != here) across.receivers.push_back(caches[there][here % joiners]);
  }
  Round within{{cache.data(), cache.data() + joiners}, {}};
  if (place < joiners) std::ranges::remove_copy(cache, std::back_inserter(within.receivers), *own);

  std::vector<Round> rounds = rounds_within(cache, own, shape);
  rounds.insert(rounds.end(), {across, within});
  return rounds;
}

}  // namespace

Tree tree_over_groups(const Shape& shape, int rank, int root) {
  const std::vector<int> ranks = ranks_by_place(shape);
  std::vector<Ranks> groups;
  add_smallest_groups(ranks, shape, groups);
  const auto has_root = [root](Ranks group) { return std::ranges::find(group, root) != group.end(); };
  const Ranks first = *std::ranges::find_if(groups, has_root);

  Tree tree;
  const auto join = [&](int parent, int child) {
    if (parent == rank) tree.children.push_back(child);
    if (child == rank) tree.parent = parent;
  };
  const bool tells_whole_groups = shape.largest_domain() == shape.size() && groups.size() <= first.size() + 1;
  // The root has its own group to tell, so its turn at a whole one comes last.
  auto turn = tells_whole_groups ? static_cast<std::size_t>(std::ranges::find(first, root) - first.begin()) + 1 : 0;
  for (const Ranks group : groups) {
    const int teller = has_root(group) ? root : first[turn++ % first.size()];
    const int top = has_root(group) || tells_whole_groups ? teller : group.front();
    if (top != teller) join(teller, top);
    for (const int member : group) {
      if (member != top) join(top, member);
    }
  }
  return tree;
}

std::vector<Round> rounds_by_levels(const Shape& shape, int rank) {
  const std::vector<int> ranks = ranks_by_place(shape);
  const int* const own = &*std::ranges::find(ranks, rank);
  const std::vector<Ranks> caches = caches_of(ranks, shape);
  const int joiners = joiners_for(static_cast<int>(caches.size()),
                                  static_cast<int>(std::ranges::min(caches, {}, std::ranges::size).size()));
  const bool takes_one_round = caches.size() == 1 || parts_of(ranks, shape).size() == caches.size();
  if (shape.nodes() > 1 || takes_one_round || joiners == 0) return rounds_within(ranks, own, shape);
  return rounds_with_joiners(caches, at(joiners), own, shape);
}

}  // namespace mullion::detail
