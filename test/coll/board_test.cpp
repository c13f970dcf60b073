// Small calls on one node go over the board. It serves 16 ranks, and a rank's cell holds 4 KiB.
#include <set>

#include "coll/engine.hpp"
#include "coll/execute/direct_uneven.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using detail::Board;

// The most words that a block may have in a full cell, and one more. A cell holds one block, or one for each peer.
std::set<std::size_t> counts_around_a_full_cell(Collective collective) {
  const bool is_even = detail::traits_of(collective).counts == detail::Counts::equal;
  const std::size_t words = (is_even ? Board::capacity : detail::UnevenDirectCall::capacity) / sizeof(Word);
  const std::size_t shared = words / detail::at(std::max(world().size() - 1, 1));
  return {shared, shared + 1, words, words + 1};
}

TEST(Board, ServesUpTo16Ranks) {
  barrier(world());
  detail::TeamState& state = detail::TeamAccess::state_of(world());
  EXPECT_EQ(state.channels.board() != nullptr, world().size() <= 16);
  EXPECT_EQ(detail::Engine::of(state).selector().direct_limit(Collective::allreduce),
            world().size() <= 16 ? 4097U : 0U);
}

TEST(Board, IsRightWithAFullCellAndJustPastIt) {
  int turn = 0;
  for (const Collective collective : every_collective) {
    for (const std::size_t count : counts_around_a_full_cell(collective)) {
      for (const bool in_place : {false, true}) {
        const Case call{collective, count, ++turn % world().size(), in_place};
        EXPECT_TRUE(gives_right_result(world(), call));
        const Model model{call, world().rank(), world().size()};
        call_api(world(), call, model, nonblocking).wait();
        EXPECT_TRUE(model.is_right());
      }
    }
  }
}

// Enough calls to come round to each cell again, whose neighbours would show a byte too many.
TEST(Board, TakesAFullCellToTheByte) {
  const auto ranks = detail::at(world().size());
  for (std::size_t call = 0; call < Board::cells + 6; ++call) {
    const std::size_t bytes = Board::capacity + 1 - call % 3;
    std::vector<std::uint8_t> expected;
    for (std::size_t rank = 0; rank < ranks; ++rank) expected.insert(expected.end(), bytes, std::uint8_t(rank + call));
    std::vector<std::uint8_t> all(expected.size());
    allgather(world(), std::vector(bytes, std::uint8_t(detail::at(world().rank()) + call)), all);
    EXPECT_TRUE(all == expected) << bytes << " bytes";
  }
}

}  // namespace
}  // namespace mullion::test
