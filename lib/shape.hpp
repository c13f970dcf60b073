#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace mullion::detail {

/// A rank as an index.
constexpr std::size_t at(int rank) { return static_cast<std::size_t>(rank); }

/// The rank so many hops back around a ring, for at most one lap.
constexpr int rank_behind(int rank, int hops, int ranks) { return rank - hops + (hops > rank ? ranks : 0); }

/// Which of a team's ranks share a node. The same on every rank. Nodes are numbered by their lowest rank.
class Shape {
 public:
  /// Ranks with equal labels share a node.
  explicit Shape(std::span<const int> labels);

  /// Consecutive ranks fill each node in turn.
  static Shape blocked(int ranks, int ranks_per_node);

  [[nodiscard]] int size() const { return static_cast<int>(node_of_.size()); }
  [[nodiscard]] int nodes() const { return static_cast<int>(leaders_.size()); }
  [[nodiscard]] int node_of(int rank) const { return node_of_[at(rank)]; }
  [[nodiscard]] bool same_node(int rank, int other) const { return node_of(rank) == node_of(other); }

  /// A rank's position among its node's ranks.
  [[nodiscard]] int local_rank(int rank) const { return local_rank_[at(rank)]; }

  /// The ranks on the node of `rank`, itself included, in order.
  [[nodiscard]] std::span<const int> node_ranks(int rank) const { return members_[at(node_of(rank))]; }

  /// The lowest rank of each node.
  [[nodiscard]] std::span<const int> leaders() const { return leaders_; }

 private:
  std::vector<int> node_of_;
  std::vector<int> local_rank_;
  std::vector<int> leaders_;
  std::vector<std::vector<int>> members_;
};

}  // namespace mullion::detail
