#include "lib/shape.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace mullion::detail {

Shape::Shape(std::vector<Locality> localities) : localities_(std::move(localities)) {
  std::map<int, int> node_by_label;
  std::map<std::pair<int, int>, int> outer_sizes;
  std::map<std::tuple<int, int, int>, int> domain_sizes;
  std::map<int, std::map<int, std::size_t>> socket_numbers;  // by node and label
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
    std::map<int, std::size_t>& sockets = socket_numbers[locality.node];
    socket_number_.push_back(sockets.try_emplace(locality.socket, sockets.size()).first->second);
    most_sockets_ = std::max(most_sockets_, static_cast<int>(sockets.size()));
    is_crowded_ |= locality.is_crowded;
  }
}

Shape Shape::blocked(int ranks, int ranks_per_node, int ranks_per_cache, int ranks_per_numa, int ranks_per_socket) {
  const auto label = [](int rank, int ranks_in_one) {
    return ranks_in_one > 0 ? rank / ranks_in_one : Locality::several;
  };
  std::vector<Locality> localities(at(ranks));
  for (int rank = 0; rank < ranks; ++rank) {
    localities[at(rank)] = {.node = rank / ranks_per_node,
                            .outer = label(rank, ranks_per_numa),
                            .inner = label(rank, ranks_per_cache),
                            .socket = label(rank % ranks_per_node, ranks_per_socket)};
  }
  return Shape{std::move(localities)};
}

}  // namespace mullion::detail
