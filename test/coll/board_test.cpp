// Small calls go over the board of each node. A rank's cell holds 4 KiB, or 32 KiB in a team of two.
#include <cmath>
#include <random>
#include <set>
#include <thread>

#include "coll/engine.hpp"
#include "coll/execute/direct_uneven.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using detail::Board;

// The most words that a block may have in a full cell, and one more. A cell holds one block, or one for each peer.
std::set<std::size_t> counts_around_a_full_cell(Collective collective) {
  const bool is_even = detail::traits_of(collective).counts == detail::Counts::equal;
  const std::size_t words =
      (is_even ? Board::capacity_for(world().size()) : detail::UnevenDirectCall::capacity) / sizeof(Word);
  const std::size_t shared = words / detail::at(std::max(world().size() - 1, 1));
  return {shared, shared + 1, words, words + 1};
}

TEST(Board, ServesSmallCallsOnAnyNumberOfRanks) {
  barrier(world());
  detail::TeamState& team = detail::TeamAccess::state_of(world());
  const detail::Shape& shape = team.context.shape;
  const std::size_t on_one_node = world().size() == 2 && !team.context.may_have_gpus ? 32768 : 4096;
  const std::size_t most = shape.nodes() == 1 ? on_one_node : shape.node_ranks(world().rank()).size() > 1 ? 256 : 0;
  detail::Engine& engine = detail::Engine::of(team);
  for (const Collective collective : {Collective::broadcast, Collective::reduce, Collective::allreduce}) {
    for (const std::size_t bytes : {4U, 256U, 260U, 4096U, 4100U, 32768U, 32772U}) {
      const detail::Call call{{bytes, 0, detail::Action::collective, collective, DType::uint32}};
      EXPECT_EQ(engine.plan_for(call, {}) == nullptr, bytes <= most) << to_string(collective) << " of " << bytes;
    }
  }
}

// The ranks that only send get as far ahead as the board lets them, and the roots change.
TEST(Board, KeepsEachPostUntilALateRankHasReadIt) {
  const int ranks = world().size();
  for (const std::size_t count : {1U, 100U}) {
    if (world().rank() == ranks - 1) std::this_thread::sleep_for(std::chrono::milliseconds{30});
    for (int call = 0; call < 4 * static_cast<int>(Board::cells); ++call) {
      const int root = call / 40 % (ranks - 1);
      std::vector values(count, world().rank() == root ? call : -1);
      broadcast(world(), values, root);
      EXPECT_EQ(values.back(), call);
    }
    if (world().rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds{30});
    for (int call = 0; call < 3 * static_cast<int>(Board::cells); ++call) {
      std::vector sums(count, -1);
      reduce(world(), std::vector(count, call), sums, Op::sum, 0);
      EXPECT_EQ(sums.back(), world().rank() == 0 ? call * ranks : -1);
    }
  }
}

// A borrowed team runs the plan, and the drop-in's bits must not change when it gets a board.
TEST(Board, GivesTheBitsOfThePlan) {
  const Team without_board{MPI_COMM_WORLD, {.transport = Transport::message}};
  std::mt19937 random{detail::at(world().rank())};
  for (const std::size_t count : {1U, 64U, 65U, 1024U}) {
    std::vector<float> values(count);
    std::ranges::generate(values,
                          [&] { return std::ldexp(static_cast<float>(random()), -static_cast<int>(random() % 20)); });
    std::array sums{values, values};
    allreduce(world(), values, sums[0], Op::sum);
    allreduce(without_board, values, sums[1], Op::sum);
    EXPECT_EQ(sums[0], sums[1]);
  }
}

TEST(Board, LeavesToAPlanWhatNeedsPartialResultsOrAFunction) {
  const int ranks = world().size();
  const std::vector values(300, static_cast<double>(world().rank()));
  std::vector<double> results(values.size());
  allreduce(world(), values, results, Op::avg);
  EXPECT_EQ(results.back(), (ranks - 1) / 2.0);
  allreduce(world(), values, results, commutative([](double left, double right) { return left + right + 1; }));
  EXPECT_EQ(results.back(), (ranks + 2) * (ranks - 1) / 2);
  allreduce(world(), values, results, [](double /*left*/, double right) { return right; });
  EXPECT_EQ(results.back(), ranks - 1);
}

// A rank that is alone on its node has no board, and runs the plan.
TEST(Board, LeavesToAPlanWhatARuleWouldHaveSentOtherwise) {
  for (const char* const rule : {"slice=64", "radix=2"}) {
    const Team team{MPI_COMM_WORLD, {.tune = rule}};
    for (const Collective collective : {Collective::broadcast, Collective::reduce, Collective::allreduce})
      EXPECT_TRUE(gives_right_result(team, {collective, 256 / sizeof(Word), 0, false})) << rule;
  }
}

TEST(Board, NamesCountsThatDiffer) {
  const Team team{MPI_COMM_WORLD};
  std::vector<int> values(team.rank() == 1 ? 2 : 1);
  expect_error(ErrorCode::mismatch, "allreduce", [&] { allreduce(team, inplace(values), Op::sum); });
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
    const std::size_t bytes = Board::capacity_for(world().size()) + 1 - call % 3;
    std::vector<std::uint8_t> expected;
    for (std::size_t rank = 0; rank < ranks; ++rank) expected.insert(expected.end(), bytes, std::uint8_t(rank + call));
    std::vector<std::uint8_t> all(expected.size());
    allgather(world(), std::vector(bytes, std::uint8_t(detail::at(world().rank()) + call)), all);
    EXPECT_TRUE(all == expected) << bytes << " bytes";
  }
}

}  // namespace
}  // namespace mullion::test
