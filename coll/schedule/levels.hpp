#pragma once

#include <algorithm>
#include <vector>

#include "coll/schedule/tree.hpp"
#include "lib/shape.hpp"

// Who hears from whom when all ranks exchange, level by level of their machines. No data moves here.
namespace mullion::detail {

/// One rank's part in one round. The round joins some groups, in each of which all ranks already know the same. A rank
/// hears from one rank of each, and stands for its own group itself.
struct Round {
  std::vector<int> sources;  ///< in an order that all ranks share; empty if this rank only sends
  std::vector<int> receivers;
};

/// A round joins at most so many groups.
inline constexpr int widest_round = 9;

/// Into how many bundles so many groups go. If those are fewer, earlier rounds join each bundle.
constexpr int bundles_for(int groups) {
  return groups <= widest_round ? groups : std::min(widest_round, (groups + widest_round - 2) / (widest_round - 1));
}

/// Several rounds between a node's caches would each take long transfers. So this many ranks of each cache, its
/// joiners, deal out all caches among them in one round, and exchange the results in another. 0 if they are too few.
constexpr int joiners_for(int caches, int ranks_in_smallest) {
  constexpr int most_caches_for_one = 4;
  const int joiners = std::min({ranks_in_smallest, caches, widest_round});
  return joiners > 1 && caches <= joiners * most_caches_for_one ? joiners : 0;
}

/// The first rounds are within a cache, and the last joins all ranks.
std::vector<Round> rounds_by_levels(const Shape& shape, int rank);

/// A tree over the groups that those first rounds join. The root's group gets the word first, and its ranks share the
/// work of telling one rank of each other group. So only one transfer on any path is a long one. Where all share one
/// cache, and the root's group has a rank for each other group, that rank tells the whole group.
Tree tree_over_groups(const Shape& shape, int rank, int root);

}  // namespace mullion::detail
