#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mullion::detail {

/// A rank as an index.
constexpr std::size_t at(int rank) { return static_cast<std::size_t>(rank); }

/// The rank so many hops back around a ring, for at most one lap.
constexpr int rank_behind(int rank, int hops, int ranks) { return rank - hops + (hops > rank ? ranks : 0); }

/// Where a rank runs. Ranks with equal labels share that place. A node has sockets, and those have two nested kinds
/// of domain, their NUMA domains and their last-level caches, of which either may be the outer.
struct Locality {
  static constexpr int several = -1;

  int node = 0;
  int outer = several;
  int inner = several;
  int socket = several;
  bool is_crowded = false;  ///< Its machine has more ranks than cores.

  /// What two ranks can share, from the least to the most.
  enum class Level : std::uint8_t { node, socket, outer, inner };
  static constexpr std::array levels{Level::node, Level::socket, Level::outer, Level::inner};

  /// Equal for the ranks that share that level, and all above it.
  using Place = std::array<int, levels.size()>;
  [[nodiscard]] Place place(Level level) const {
    std::array labels{node, socket, outer, inner};
    std::fill(labels.begin() + static_cast<int>(level) + 1, labels.end(), several);
    return labels;
  }

  friend bool operator==(const Locality&, const Locality&) = default;
};

/// Where a team's ranks are. The same on every rank. Nodes are numbered by their lowest rank.
class Shape {
 public:
  Shape() = default;
  explicit Shape(std::vector<Locality> localities);

  /// Consecutive ranks fill each node in turn, and its caches, NUMA domains and sockets if they are given.
  static Shape blocked(int ranks, int ranks_per_node, int ranks_per_cache = 0, int ranks_per_numa = 0,
                       int ranks_per_socket = 0);

  [[nodiscard]] int size() const { return static_cast<int>(localities_.size()); }
  [[nodiscard]] int nodes() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] const Locality& locality_of(int rank) const { return localities_[at(rank)]; }
  [[nodiscard]] int node_of(int rank) const { return locality_of(rank).node; }
  [[nodiscard]] bool same_node(int rank, int other) const { return node_of(rank) == node_of(other); }

  /// A rank's position among its node's ranks.
  [[nodiscard]] int local_rank(int rank) const { return local_rank_[at(rank)]; }

  /// The position of a rank's socket among its node's, which are numbered by their lowest rank.
  [[nodiscard]] std::size_t socket_number(int rank) const { return socket_number_[at(rank)]; }

  /// A node's ranks, in order.
  [[nodiscard]] std::span<const int> ranks_on(int node) const { return members_[at(node)]; }

  /// Those of the node of `rank`, itself included.
  [[nodiscard]] std::span<const int> node_ranks(int rank) const { return ranks_on(node_of(rank)); }

  /// The rank of `node` that serves rail `rail`. A small node's ranks serve several.
  [[nodiscard]] int on_rail(int node, int rail) const { return ranks_on(node)[at(rail) % ranks_on(node).size()]; }

  /// The most ranks on one node, in one outer domain, and in one inner domain.
  [[nodiscard]] int largest_node() const { return largest_node_; }
  [[nodiscard]] int largest_outer() const { return largest_outer_; }
  [[nodiscard]] int largest_domain() const { return largest_domain_; }

  /// The most sockets that one node's ranks are on. Ranks that are bound to none count as on one more.
  [[nodiscard]] int most_sockets() const { return most_sockets_; }

  /// Whether some rank may have to wait for a core.
  [[nodiscard]] bool is_crowded() const { return is_crowded_; }

  /// Whether each node's ranks are consecutive.
  [[nodiscard]] bool is_blocked() const { return is_blocked_; }

 private:
  std::vector<Locality> localities_;
  std::vector<int> local_rank_;
  std::vector<std::size_t> socket_number_;
  std::vector<std::vector<int>> members_;
  int largest_node_ = 0;
  int largest_outer_ = 0;
  int largest_domain_ = 0;
  int most_sockets_ = 0;
  bool is_crowded_ = false;
  bool is_blocked_ = true;
};

}  // namespace mullion::detail
