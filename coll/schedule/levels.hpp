#pragma once

#include <vector>

#include "coll/schedule/tree.hpp"
#include "lib/shape.hpp"

// Who hears from whom when all ranks exchange, level by level of their machines. No data moves here.
namespace mullion::detail {

/// One rank's part in one round. The round joins some groups, in each of which all ranks already know the same. Each
/// rank hears from one rank of every other group.
struct Round {
  std::vector<int> sources;  ///< one of each group, this rank among them, in an order that all of them share
  std::vector<int> receivers;
};

/// A round joins at most so many groups.
inline constexpr int widest_round = 9;

/// Into how many bundles so many groups go. If those are fewer, earlier rounds join each bundle.
constexpr int bundles_for(int groups) {
  return groups <= widest_round ? groups : std::min(widest_round, (groups + widest_round - 2) / (widest_round - 1));
}

/// The first rounds are within a cache, and the last joins all ranks.
std::vector<Round> rounds_by_levels(const Shape& shape, int rank);

/// A tree over the groups that those first rounds join. The root's group gets the word first, and its ranks share the
/// work of telling one rank of each other group. So only one transfer on any path is a long one.
Tree tree_over_groups(const Shape& shape, int rank, int root);

}  // namespace mullion::detail
