#pragma once

#include "coll/algorithms/hierarchy.hpp"

// The pieces of the algorithms in which each rank speaks for its node about one part of the data, to the ranks with the
// same place on the other nodes. There are as many such rails as the largest node has ranks.
namespace mullion::detail {

/// Each of a node's ranks has a deputy on each of its sockets, and on its own that is itself. What goes between a rank
/// and a socket's ranks passes through that deputy, and so crosses once. Ranks are numbered as on the node.
class Deputies {
 public:
  /// From the whole team's view.
  explicit Deputies(const Schedule& s);

  /// The deputy of `rank` on this rank's socket.
  [[nodiscard]] int here_for(int rank) const { return on(own_socket_, rank); }

  /// This rank's own, on the other sockets.
  [[nodiscard]] std::vector<int> elsewhere() const;

  /// This rank's place in the tree in which `top` reaches its deputies, and each of those its socket's ranks.
  [[nodiscard]] Tree tree_from(int top) const;

  /// The position of `rank` among its socket's ranks.
  [[nodiscard]] std::size_t place_of(int rank) const { return places_[at(rank)]; }

 private:
  [[nodiscard]] int on(std::size_t socket, int rank) const {
    return sockets_[socket][place_of(rank) % sockets_[socket].size()];
  }

  int rank_;
  std::size_t own_socket_;
  std::vector<std::vector<int>> sockets_;
  std::vector<std::size_t> places_;
};

/// Combines the node's `blocks`, each at the rank that serves that rail. Returns this rank's rails with their results.
std::vector<std::pair<int, Block>> combine_for_rails(Schedule& s, const Blocks& blocks);

/// Of that for so many `turns` of one block a rank, and of passing as many down the deputies' trees.
void combine_for_rails_cost(const Estimate& e, double turns = 1);
void share_rails_cost(const Estimate& e, double turns = 1);

/// `whole`, cut into a block for each rail.
Blocks rails_of(const Schedule& s, Block whole);

/// Neighbouring rails use the two trees of a double tree, so that all nodes send alike.
inline Lane tree_of_rail(int rail) { return rail % 2 == 0 ? Lane::first : Lane::second; }

}  // namespace mullion::detail
