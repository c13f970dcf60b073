#pragma once

#include <optional>
#include <vector>

#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// A schedule made ready to run on the board, for blocks of any size that fits. A step's message is one post, which all
/// its receivers read, or one for each socket that has receivers. So no cache line is polled from two sockets.
/// Ranks of other nodes get the message that the schedule's ordinary plan would send.
///
/// It serves the schedules whose steps have one whole block or none, and can run in the order written.
struct BoardPlan {
  /// One of this rank's blocks: the input, the output, and then those of scratch.
  using Local = std::size_t;
  static constexpr Local input = 0;
  static constexpr Local output = 1;
  static constexpr Local first_scratch = 2;

  /// A peer's post, by its number among that peer's. Without a peer, `index` is a Local. A peer on
  /// another node sends a message instead.
  struct Operand {
    std::optional<int> peer;
    std::size_t index = 0;
  };

  struct Step {
    std::vector<Operand> operands;
    std::vector<Link> far_receivers;
    std::optional<Local> target;  ///< there if several operands are combined
    std::size_t first_post = 0;
    std::size_t posts = 0;
  };

  /// It builds the schedule of each rank that this one hears from, to learn which post is for it.
  static BoardPlan compile(Schedule::Recipe recipe, const Shape& shape, int rank, Collective collective, int root);

  std::vector<Step> steps;
  std::vector<int> readers;  ///< of all its posts
  std::size_t posts = 0;
  Local locals = first_scratch;
};

}  // namespace mullion::detail
