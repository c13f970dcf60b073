#pragma once

#include <span>
#include <string_view>

#include "coll/model/estimate.hpp"
#include "coll/schedule/graph.hpp"
#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// How contributions are combined. Each is a case of the one before.
enum class Order : std::uint8_t {
  any,
  by_rank,  ///< as an operator that does not commute needs
  fixed,  ///< as MULLION_REPRODUCIBLE promises for good: neighbours in pairs, then pairs of those; in a scan, doubling
};

/// What an algorithm does and needs. Nothing else may be concluded from its name or number.
struct Abilities {
  Order order = Order::any;
  bool is_direct = false;        ///< It sends each block straight to its rank, in one step, as the board does.
  bool follows_nodes = false;    ///< Its steps depend on where the ranks run.
  bool follows_sockets = false;  ///< Its data crosses between a node's sockets at most once each way.
  bool is_for_board = false;     ///< It is a default only where its messages are posts on the board.
  bool is_for_crowds = false;    ///< It is a default only where ranks take turns on cores.
  bool has_radix = false;
  bool is_one_sided = false;  ///< It puts and gets between exposed buffers, for which the team needs a window.
  bool is_host_only = false;  ///< It uses frames, which a GPU's kernel cannot fill.
  bool needs_even_team = false;
};

struct Algorithm {
  Collective collective;
  int number;  ///< UCC's, where it has the algorithm
  std::string_view name;
  Schedule::Recipe recipe;
  Estimate::Formula cost = nullptr;
  Abilities abilities{};
  std::string_view other_name{};

  [[nodiscard]] bool serves(int ranks) const { return !abilities.needs_even_team || ranks % 2 == 0; }

  /// All that the host's executor does for `rank`, and so all that the checker proves. `slice` is in elements.
  [[nodiscard]] StepGraph plan(const Shape& shape, int rank, const Problem& problem, std::size_t slice = no_slicing,
                               std::size_t element_size = 1) const;
};

/// Every algorithm. Selection, the checker and the tests find them here.
std::span<const Algorithm> catalogue();

#define ALGORITHM(collective, number, folder, name, ...) \
  namespace algorithms::folder {                         \
  void name(Schedule& s);                                \
  void name##_cost(const Estimate& e);                   \
  }
#include "coll/algorithms/catalogue.def"
#undef ALGORITHM

}  // namespace mullion::detail
