#include <array>
#include <numeric>
#include <thread>

#include "test/support/api_calls.hpp"
#include "test/support/property.hpp"

namespace mullion::test {
namespace {

// In a cache line, on the board, just past it, in one slot, and in several rounds on every channel.
constexpr std::array<std::size_t, 9> telling_counts{0, 1, 3, 14, 15, 200, 513, 3000, 70001};

void expect_defaults_right(std::span<Word> memory) {
  int root = 0;
  for (const Collective collective : every_collective) {
    for (const std::size_t count : telling_counts) {
      if (collective > Collective::scatter && count != 0 && count != 3 && count != 513 && count != 3000) continue;
      for (const bool in_place : {false, true}) {
        EXPECT_TRUE(gives_right_result(world(), {collective, count, ++root % world().size(), in_place}, memory));
      }
    }
  }
}

TEST(Collectives, DefaultsAreRightOnOrdinaryBuffers) { expect_defaults_right({}); }

TEST(Collectives, DefaultsAreRightOnRegions) {
  const auto region = region_for_models(world(), telling_counts.back());
  if (!region) GTEST_SKIP() << needs_windows;
  expect_defaults_right(region->local());
}

TEST(Collectives, AreRightForEveryRoot) {
  for (const Collective collective :
       {Collective::broadcast, Collective::reduce, Collective::gather, Collective::scatter}) {
    for (int root = 0; root < world().size(); ++root) {
      for (const std::size_t count : {5U, 2000U}) EXPECT_TRUE(gives_right_result(world(), {collective, count, root}));
    }
  }
}

TEST(Collectives, RandomSequencesAreRightWhenOnlySomeRanksUseRegionsOrWorkInPlace) {
  const Team& team = world();
  const auto region = region_for_models(team, 1U << 14U);
  check_property(120, Shrinking::off, [&] {
    const auto on_this_rank = [&] {
      return ((draw(0U, 0xffffU) >> static_cast<unsigned>(team.rank() % 16)) & 1U) != 0;
    };
    const Case call{all_collectives[draw<std::size_t>(0, all_collectives.size() - 1)],
                    draw<std::size_t>(0, std::size_t{1} << draw(0U, 14U)), draw(0, team.size() - 1), on_this_rank()};
    EXPECT_TRUE(gives_right_result(team, call, on_this_rank() && region ? region->local() : std::span<Word>{}));
  });
}

TEST(Collectives, ARootThatRunsFarAheadOfASlowRankOverwritesNothing) {
  for (const std::size_t count : {1U, 100U, 1000U}) {
    if (world().rank() == world().size() - 1) std::this_thread::sleep_for(std::chrono::milliseconds{5});
    for (int call = 0; call < 300; ++call) EXPECT_TRUE(gives_right_result(world(), {Collective::broadcast, count}));
  }
}

TEST(Collectives, MorePlansThanTheCacheHoldsAreStillRight) {
  for (std::size_t call = 0; call < 300; ++call) {
    EXPECT_TRUE(gives_right_result(world(), {Collective::allreduce, 600 + call % 150}));
  }
}

TEST(Collectives, NobodyLeavesABarrierBeforeAllHaveEntered) {
  using Clock = std::chrono::steady_clock;  // one clock for all ranks, since the test hosts share a kernel
  for (const int late : {0, world().size() - 1}) {
    if (world().rank() == late) std::this_thread::sleep_for(std::chrono::milliseconds{3});
    const auto entered = Clock::now().time_since_epoch().count();
    barrier(world());
    const auto left = Clock::now().time_since_epoch().count();
    EXPECT_GE(left, allreduce(world(), entered, Op::max));
  }
}

TEST(Collectives, WorkInPlaceWithFewerElementsThanRanks) {
  for (const char* const tune : {"", "@ring"}) {
    const Team team{MPI_COMM_WORLD, {.tune = tune}};
    EXPECT_TRUE(gives_right_result(team, {Collective::allreduce, static_cast<std::size_t>(team.size() - 1), 0, true}));
    EXPECT_TRUE(gives_right_result(team, {Collective::reduce_scatter, 1, 0, true}));
  }
}

TEST(Collectives, ACountOfZeroTakesNullBuffers) {
  const Buffer nothing{nullptr, 0, DType::float64};
  EXPECT_NO_THROW(allreduce(world(), nothing, nothing, Op::sum));
  EXPECT_NO_THROW(alltoall(world(), nothing, nothing));
  EXPECT_NO_THROW(broadcast(world(), std::vector<int>{}, 0));
  EXPECT_EQ(allreduce(world(), 1, Op::sum), world().size());
}

TEST(Offsets, BuffersAnywhereInACacheLineGetTheScalarResultAndNothingBesideIt) {
  constexpr std::size_t line = 16;
  const auto factor = static_cast<Word>(world().size());
  for (std::size_t offset = 0; offset < line; ++offset) {
    for (std::size_t length = 0; length <= 3 * line; ++length) {
      std::array<Word, 6 * line> input{};
      std::array<Word, 6 * line> output{};
      std::array<Word, 6 * line> expected{};
      std::iota(input.begin(), input.end(), 1);
      for (std::size_t i = 0; i < length; ++i) expected[line + offset + i] = factor * input[5 * offset % line + i];
      allreduce(world(), std::span{input}.subspan(5 * offset % line, length),
                std::span{output}.subspan(line + offset, length), Op::sum);
      ASSERT_EQ(output, expected) << length << " at " << offset;
    }
  }
}

TEST(Huge, TheLastByteOfABroadcastOrAMessageBeyond2GiBArrives) {
  std::vector<std::uint8_t> data((std::size_t{1} << 31U) + 100);
  if (world().rank() == 0) data.back() = 7;
  broadcast(world(), data, 0);
  EXPECT_EQ(data.back(), 7);
  if (world().rank() == 1) {
    data.back() = 9;
    send(world(), data, 0);
  } else if (world().rank() == 0 && world().size() > 1) {
    receive(world(), data, 1);
    EXPECT_EQ(data.back(), 9);
  }
}

TEST(Collectives, TakeScalarsArraysStructsAndRunTimeTypes) {
  const Team& team = world();
  const int ranks = team.size();
  EXPECT_EQ(allreduce(team, team.rank() + 0.5, Op::max), ranks - 0.5);
  EXPECT_EQ(allreduce(team, team.rank() == 0, Op::logical_and), ranks == 1);
  EXPECT_EQ(allreduce(team, std::array{1, team.rank()}, Op::sum), (std::array{ranks, ranks * (ranks - 1) / 2}));

  struct Point {
    short id;
    double x;
  } point{static_cast<short>(team.rank()), team.rank() * 2.0};
  broadcast(team, point, ranks - 1);
  EXPECT_EQ(point.x, 2.0 * (ranks - 1));

  const std::vector<float> given(4, 2.0F);
  std::vector<float> sums(4);
  allreduce(team, Buffer{given.data(), 4, DType::float32}, Buffer{sums.data(), 4, DType::float32}, Op{Op::sum});
  EXPECT_THAT(sums, testing::Each(2.0F * static_cast<float>(ranks)));
}

TEST(Collectives, ReturnAVectorWhenGivenNoOutput) {
  using Ints = std::vector<int>;
  const Team& team = world();
  const int rank = team.rank();
  const int ranks = team.size();
  const int root = ranks - 1;
  Ints counting(static_cast<std::size_t>(ranks));
  std::iota(counting.begin(), counting.end(), 0);

  EXPECT_EQ(allreduce(team, Ints{1, rank}, Op::max), (Ints{1, root}));
  EXPECT_EQ(reduce(team, Ints{2}, Op::sum, root), rank == root ? Ints{2 * ranks} : Ints{});
  EXPECT_EQ(reduce_scatter(team, counting, Op::sum), Ints{rank * ranks});
  EXPECT_EQ(allgather(team, rank), counting);
  EXPECT_EQ(alltoall(team, counting), Ints(counting.size(), rank));
  EXPECT_EQ(gather(team, rank, root), rank == root ? counting : Ints{});
  EXPECT_EQ(scatter(team, rank == root ? counting : Ints{}, root), Ints{rank});
}

TEST(Collectives, TheProgramsOwnMessagesMoveOnDuringABarrier) {
  const Team& team = world();
  if (team.size() == 1) GTEST_SKIP() << "needs two ranks";
  const int last = team.size() - 1;
  std::vector<int> data(1 << 20, team.rank() == 0 ? 7 : 0);
  MPI_Datatype strided = MPI_DATATYPE_NULL;  // with gaps, so that no MPI can move it without the sender
  MPI_Type_vector(1 << 19, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  if (team.rank() == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(data.data(), 1, strided, last, 0, MPI_COMM_WORLD, &request);
    barrier(team);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    if (team.rank() == last) MPI_Recv(data.data(), 1, strided, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    barrier(team);
  }
  EXPECT_EQ(data[data.size() - 2], team.rank() == 0 || team.rank() == last ? 7 : 0);
  MPI_Type_free(&strided);
}

}  // namespace
}  // namespace mullion::test
