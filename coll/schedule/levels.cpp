#include "coll/schedule/levels.hpp"

#include <algorithm>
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
  for (std::size_t turn = 0; const Ranks group : groups) {
    const int top = has_root(group) ? root : group.front();
    if (top != root) join(first[turn++ % first.size()], top);
    for (const int member : group) {
      if (member != top) join(top, member);
    }
  }
  return tree;
}

std::vector<Round> rounds_by_levels(const Shape& shape, int rank) {
  const std::vector<int> ranks = ranks_by_place(shape);
  const int* const own = &*std::ranges::find(ranks, rank);

  std::vector<Round> rounds;
  for (Ranks group = ranks; group.size() > 1;) {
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

}  // namespace mullion::detail
