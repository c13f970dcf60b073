#include "coll/algorithms/rails.hpp"

namespace mullion::detail {

Deputies::Deputies(const Schedule& s) : rank_(s.node().rank()), own_socket_(s.shape().socket_number(s.rank())) {
  for (const int rank : s.shape().node_ranks(s.rank())) {
    const std::size_t socket = s.shape().socket_number(rank);
    if (socket == sockets_.size()) sockets_.emplace_back();
    places_.push_back(sockets_[socket].size());
    sockets_[socket].push_back(s.shape().local_rank(rank));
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
  const Deputies deputies{s};
  std::vector<std::vector<int>> rails(at(socket.size()));  // by the place of the deputy that combines them here
  for (int rail = 0; rail < std::ssize(blocks); ++rail)
    rails[deputies.place_of(deputies.here_for(rail % node.size()))].push_back(rail);

  std::vector<std::pair<int, Block>> on_socket;
  const std::vector<int>& own = rails[at(socket.rank())];
  const std::size_t turns = std::ranges::max_element(rails, {}, std::ranges::size)->size();
  for (std::size_t turn = 0; turn < turns; ++turn) {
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
