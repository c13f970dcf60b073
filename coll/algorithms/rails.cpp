#include "coll/algorithms/rails.hpp"

#include <map>

namespace mullion::detail {

Deputies::Deputies(const Schedule& node) : rank_(node.rank()) {
  std::map<int, std::size_t> numbers;
  for (int rank = 0; rank < node.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(node.locality_of(rank).socket, sockets_.size());
    if (is_new) sockets_.emplace_back();
    if (rank == rank_) own_socket_ = entry->second;
    places_.push_back(sockets_[entry->second].size());
    sockets_[entry->second].push_back(rank);
  }
}

std::vector<int> Deputies::elsewhere() const {
  std::vector<int> deputies;
  for (std::size_t socket = 0; socket < sockets_.size(); ++socket) {
    if (socket != own_socket_) deputies.push_back(on(socket, rank_));
  }
  return deputies;
}

Tree Deputies::tree_from(int top) const {
  if (here_for(top) != rank_) return {here_for(top), {}};
  Tree tree = top == rank_ ? Tree{{}, elsewhere()} : Tree{top, {}};
  const std::vector<int>& socket = sockets_[own_socket_];
  for (std::size_t hops = 1; hops < socket.size(); ++hops)
    tree.children.push_back(socket[(place_of(rank_) + hops) % socket.size()]);
  return tree;
}

std::vector<std::pair<int, Block>> combine_for_rails(Schedule& s, const Blocks& blocks) {
  Schedule node = s.node();
  Schedule socket = s.socket();
  const Deputies deputies{node};
  std::vector<std::vector<int>> rails(at(socket.size()));  // by the place of the deputy that combines them here
  for (int rail = 0; rail < std::ssize(blocks); ++rail)
    rails[deputies.place_of(deputies.here_for(rail % node.size()))].push_back(rail);

  std::vector<std::pair<int, Block>> on_socket;
  const std::vector<int>& own = rails[at(socket.rank())];
  for (std::size_t turn = 0; turn < std::ranges::max(rails, {}, std::ranges::size).size(); ++turn) {
    const Blocks dealt = blocks_from(socket, 0, socket.size(), [&](int place) {
      return turn < rails[at(place)].size() ? blocks[at(rails[at(place)][turn])] : Block{};
    });
    Block sum = dealt[at(socket.rank())];
    if (socket.size() > 1) scatter_and_combine(socket, dealt).write(sum = s.scratch(sum));
    if (turn < own.size()) on_socket.emplace_back(own[turn], sum);
  }
  if (socket.size() == node.size()) return on_socket;

  std::vector<std::pair<int, Block>> on_node;
  for (const auto& [rail, sum] : on_socket) {
    if (rail % node.size() != node.rank()) node.step().read(sum).to(rail % node.size());
  }
  for (const auto& [rail, sum] : on_socket) {
    if (rail % node.size() == node.rank())
      node.step().read(sum).from(deputies.elsewhere()).write(on_node.emplace_back(rail, s.scratch(sum)).second);
  }
  return on_node;
}

void combine_for_rails_cost(const Estimate& e, double turns) {
  const double sockets = e.across_sockets().ranks();
  const Route route = Route::different_to_several;
  e.socket().add({.messages = turns * sockets * (e.socket().ranks() - 1), .size = e.bytes(), .route = route});
  e.across_sockets().add({.messages = turns * (sockets - 1), .size = e.bytes(), .route = route});
}

void share_rails_cost(const Estimate& e, double turns) {
  const double sockets = e.across_sockets().ranks();
  const Route route = Route::same_to_several;
  e.across_sockets().add({.messages = turns * (sockets - 1), .size = e.bytes(), .route = route});
  e.socket().add({.messages = turns * sockets * (e.socket().ranks() - 1), .size = e.bytes(), .route = route});
}

Blocks rails_of(const Schedule& s, Block whole) {
  const int rails = s.shape().largest_node();
  return blocks_from(s, 0, rails, [&](int rail) { return whole.part(rail, rails); });
}

}  // namespace mullion::detail
