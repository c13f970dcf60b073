#include <array>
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
