#include "lib/shape.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace mullion::detail {

Shape::Shape(std::vector<Locality> localities) : localities_(std::move(localities)) {
  std::map<int, int> node_by_label;
  std::map<std::pair<int, int>, int> outer_sizes;
  std::map<std::tuple<int, int, int>, int> domain_sizes;
  std::map<int, std::set<int>> sockets;
  for (int rank = 0; Locality & locality : localities_) {
    const auto [entry, is_new] = node_by_label.try_emplace(locality.node, nodes());
    if (is_new) members_.emplace_back();
    locality.node = entry->second;
    std::vector<int>& members = members_[at(locality.node)];
    local_rank_.push_back(static_cast<int>(members.size()));
    members.push_back(rank++);
    is_blocked_ = is_blocked_ && locality.node + 1 == nodes();
    largest_node_ = std::max(largest_node_, local_rank_.back() + 1);
    largest_outer_ = std::max(largest_outer_, ++outer_sizes[{locality.node, locality.outer}]);
    largest_domain_ = std::max(largest_domain_, ++domain_sizes[{locality.node, locality.outer, locality.inner}]);
    sockets[locality.node].insert(locality.socket);
    most_sockets_ = std::max(most_sockets_, static_cast<int>(sockets[locality.node].size()));
    is_crowded_ |= locality.is_crowded;
  }
}

Shape Shape::blocked(int ranks, int ranks_per_node, int ranks_per_cache, int ranks_per_numa) {
  std::vector<Locality> localities(at(ranks));
  for (int rank = 0; rank < ranks; ++rank) {
    localities[at(rank)] = {.node = rank / ranks_per_node,
                            .outer = ranks_per_numa > 0 ? rank / ranks_per_numa : Locality::several,
                            .inner = ranks_per_cache > 0 ? rank / ranks_per_cache : Locality::several};
  }
  return Shape{std::move(localities)};
}

}  // namespace mullion::detail
