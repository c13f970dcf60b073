#include <array>
#include <deque>
#include <numeric>

#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using testing::Each;
using testing::ElementsAre;

std::vector<int> for_each_rank(int value) {
  std::vector<int> values(static_cast<std::size_t>(world().size()), value);
  return values;
}

TEST(Layouts, KnowTheirReachAndRefuseBadNumbers) {
  const Layout packed{std::array<short, 3>{2, 0, 3}};
  EXPECT_THAT(packed.offsets(), ElementsAre(0, 2, 2));
  const Layout spread{std::array{2, 0, 3}, std::vector<std::size_t>{7, 99, 4}};
  EXPECT_EQ(spread.total(), 5U);
  EXPECT_EQ(spread.reach(), 9U);
  EXPECT_FALSE(spread.overlaps());
  EXPECT_TRUE(Layout(std::array{2, 3}, std::array{6, 4}).overlaps());
  expect_error(ErrorCode::out_of_range, "block 1 has -2 elements", [] { Layout{std::array{1, -2}}; });
  expect_error(ErrorCode::invalid_argument, "2 counts but 1 offsets", [] { Layout(std::array{1, 2}, std::array{0}); });
}

TEST(Layouts, BlocksOfAnInputMayOverlap) {
  std::vector<int> input(2000 + for_each_rank(0).size());
  std::iota(input.begin(), input.end(), 0);
  std::vector<int> offsets = for_each_rank(0);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::vector<int> output(2000);
  scatterv(world(), input, Layout{for_each_rank(2000), offsets}, output, 0);
  EXPECT_EQ(output.front(), world().rank());
  EXPECT_EQ(output.back(), world().rank() + 1999);
}

TEST(Layouts, AlternatingOnesGetPlansOfTheirOwn) {
  std::vector<int> backwards = for_each_rank(0);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const std::array mine{world().rank()};
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(allgatherv(world(), mine, Layout{for_each_rank(1), backwards}), backwards);
    EXPECT_EQ(allgatherv(world(), mine, Layout{for_each_rank(1)}), allgather(world(), mine));
  }
}

TEST(Layouts, OneThatDoesNotFitIsAnErrorThatWritesNothing) {
  const Team team{MPI_COMM_WORLD};
  const std::array two{1, 1};
  std::vector<int> output = for_each_rank(0);
  expect_error(ErrorCode::invalid_argument, "layout has 0 blocks for",
               [&] { allgatherv(team, two, output, Layout{}); });
  expect_error(ErrorCode::out_of_range, "but its layout needs",
               [&] { allgatherv(team, two, output, Layout{for_each_rank(2)}); });
  expect_error(ErrorCode::invalid_argument, "2 elements in the input, and 1 in the output",
               [&] { allgatherv(team, two, output, Layout{for_each_rank(1)}); });
  expect_error(ErrorCode::invalid_argument, "Op::avg is not defined for a scan",
               [&] { return scan(team, 1.0, Op::avg); });
  if (team.size() > 1) {
    expect_error(ErrorCode::invalid_argument, "blocks of the output overlap", [&] {
      allgatherv(team, std::array{1}, output, Layout{for_each_rank(1), for_each_rank(0)});
    });
  }
  EXPECT_THAT(output, Each(0));
}

// In round r, a rank has something for those r and 3r ahead: a few elements or very many.
TEST(Collectives, AnAlltoallvFindsItsReceiveCounts) {
  const Team& team = world();
  const int ranks = team.size();
  const auto block = [&](int round, int from, int to) {
    const int hops = (to - from + ranks) % ranks;
    const int count = round == 2 || from == 1     ? 0
                      : hops == round % ranks     ? from + 1
                      : hops == 3 * round % ranks ? 20000 + to
                                                  : 0;
    return std::vector<int>(static_cast<std::size_t>(count), 10000 * round + 100 * from + to);
  };
  const auto all_blocks = [&](auto block_with) {
    std::vector<int> data;
    std::vector<std::size_t> counts;
    for (int peer = 0; peer < ranks; ++peer) {
      const std::vector<int> one = block_with(peer);
      data.insert(data.end(), one.begin(), one.end());
      counts.push_back(one.size());
    }
    return Received<int>{data, Layout{counts}};
  };

  std::deque<Received<int>> sent;
  std::vector<Future<Received<int>>> results;
  for (int round = 0; round < 8; ++round) {
    const auto& [data, layout] = sent.emplace_back(all_blocks([&](int to) { return block(round, team.rank(), to); }));
    results.push_back(round % 4 == 3 ? Future{alltoallv(team, data, layout)}
                                     : alltoallv(team, data, layout, nonblocking));
  }
  for (int round = 0; auto& result : results) {
    const auto [data, layout] = result.wait();
    const Received<int> expected = all_blocks([&](int from) { return block(round, from, team.rank()); });
    EXPECT_TRUE(data == expected.data && layout == expected.layout) << "round " << round;
    ++round;
  }
}

TEST(Layouts, AnAlltoallvWithoutReceiveCountsChecksItsLayout) {
  expect_error(ErrorCode::out_of_range, "but its layout needs",
               [] { return alltoallv(world(), std::vector<int>{}, Layout{for_each_rank(1)}); });
}

TEST(Layouts, ALongerBlockIsNotPutPastTheEndOfOneInARegion) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  const Team team{MPI_COMM_WORLD};
  const SharedRegion<int> input{team, team.rank() == 1 ? 12000 : 10000};
  const SharedRegion<int> output{team, 20000};
  std::ranges::fill(input.local(), 1);
  std::vector<int> counts = for_each_rank(0);
  counts[1] = 10000;
  expect_error(ErrorCode::mismatch, "disagree on a count", [&] {
    gatherv(team, input.local().first(team.rank() == 1 ? 12000 : 0), output, Layout{counts}, 0);
    barrier(team);
  });
  meet();
  EXPECT_THAT(output.local().last(10000), Each(0));
}

TEST(Layouts, CountsThatDifferByWholeSlicesAreNamed) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  for (const char* tune : {"slice=4k", "@onesided:slice=4k"}) {
    for (const int sent : {1024, 3072}) {
      const Team team{MPI_COMM_WORLD, {.tune = tune}};
      std::vector<int> outgoing = for_each_rank(0);
      std::vector<int> incoming = for_each_rank(0);
      if (team.rank() == 1) outgoing[0] = sent;
      if (team.rank() == 0) incoming[1] = 2048;
      const std::vector<int> input(3072);
      std::vector<int> output(2048);
      expect_error(ErrorCode::mismatch,
                   sent < 2048 ? "sends 4096 bytes where rank 0 expects 8192" : "sends more than 8192 bytes", [&] {
                     alltoallv(team, input, Layout{outgoing}, output, Layout{incoming}, nonblocking).wait();
                     barrier(team);
                   });
    }
  }
}

TEST(Layouts, TheHybridAlltoallvNamesEvenACountOfZeroThatDisagrees) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  const Team team{MPI_COMM_WORLD, {.tune = "alltoallv:@hybrid"}};
  std::vector<int> expected = for_each_rank(1);
  if (team.rank() == 0) expected.back() = 0;
  std::vector<int> output = for_each_rank(0);
  expect_error(ErrorCode::mismatch, "sends 4 bytes where rank 0 expects 0", [&] {
    alltoallv(team, for_each_rank(7), Layout{for_each_rank(1)}, output, Layout{expected});
    barrier(team);
  });
}

TEST(Layouts, CountsThatDisagreeAreNamedAndNothingIsWrittenOutsideABlock) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  const Team team{MPI_COMM_WORLD};
  const std::vector<int> input(team.rank() == 1 ? 12000 : 10000, 1);
  std::vector<int> output(10000 * for_each_rank(0).size() + 2000);
  expect_error(ErrorCode::mismatch, "gatherv #1: rank 1 and rank 0 disagree .* 48000 bytes where rank 0 expects 40000",
               [&] {
                 gatherv(team, input, output, Layout{for_each_rank(10000)}, 0);
                 barrier(team);
               });
  EXPECT_THAT(std::span{output}.last(2000), Each(0));

  const Team other{MPI_COMM_WORLD};
  std::vector<int> counts = for_each_rank(1);
  counts[team.rank() == 0 ? 0 : 1] = 2;
  expect_error(ErrorCode::mismatch, "allgatherv #1: .*counts hashed",
               [&] { allgatherv(other, inplace(output), Layout{counts}); });
}

}  // namespace
}  // namespace mullion::test
