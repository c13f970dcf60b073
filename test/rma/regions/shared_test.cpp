#include <numeric>

#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using std::to_string;
using testing::Each;

TEST(Regions, StartZeroedAndKeepAPutMadeRightAfterAllocation) {
  for (int round = 1; round <= 20; ++round) {
    const SharedRegion<int> region{world(), 5000};
    region.on(right()).put(4999, round);
    barrier(world());
    EXPECT_THAT(region.local().first(4999), Each(0));
    EXPECT_EQ(region.local().back(), round);
    std::ranges::fill(region.local(), -1);  // for the next round to find
  }
}

TEST(Regions, PutAndGetMoveBuffers) {
  const SharedRegion<double> region{world(), 100000};
  std::vector<double> values(70000);
  std::iota(values.begin(), values.end(), world().rank());
  region.on(right()).put(11, values);
  barrier(world());
  EXPECT_EQ(region.local()[10], 0);
  EXPECT_EQ(region.local()[11], left());
  EXPECT_EQ(region.local()[70010], left() + 69999);
  EXPECT_EQ(region.local()[70011], 0);

  std::vector<double> back(values.size());
  region.on(right()).get(11U, back);
  EXPECT_EQ(back, values);
  EXPECT_EQ(region.on(right()).get(std::int8_t{12}), world().rank() + 1);
  barrier(world());
}

TEST(Regions, PartsMayBeUnequalOrEmpty) {
  const int owner = world().size() / 2;
  const SharedRegion<int> region{world(), world().rank() == owner ? 1000 : 0};
  for (int rank = 0; rank < world().size(); ++rank) {
    EXPECT_EQ(region.on(rank).size(), rank == owner ? 1000U : 0U);
    if (rank != owner) expect_error(ErrorCode::out_of_range, "outside the 0 ", [&] { region.on(rank).put(0, 1); });
  }
  region.on(owner).put(999 - world().rank(), 1);
  barrier(world());
  EXPECT_EQ(std::accumulate(region.local().begin(), region.local().end(), 0),
            world().rank() == owner ? world().size() : 0);
}

TEST(Regions, AreAlignedForTheirType) {
  struct alignas(1024) Wide {
    int value;
  };
  const SharedRegion<char> odd{world(), 1 + world().rank()};
  const SharedRegion<Wide> region{world(), 3};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(region.local().data()) % alignof(Wide), 0U);
}

TEST(Regions, ABadRankOrOffsetIsAnErrorWithTheNumbersThatWritesNothing) {
  constexpr ErrorCode range = ErrorCode::out_of_range;
  const SharedRegion<int> region{world(), 10};
  const Remote<int> remote = region.on(right());
  std::vector<int> four(4, 7);
  expect_error(range, "rank -1, but the team has ranks 0 to", [&] { return region.on(-1); });
  expect_error(range, "part of rank " + to_string(world().size()), [&] { return region.on(world().size()); });
  expect_error(range, "1 element at offset 10 .* the 10 in the part of rank " + to_string(right()),
               [&] { remote.put(10, 7); });
  expect_error(range, "offset -1 ", [&] { remote.put(-1, 7); });
  expect_error(range, "4 elements at offset 7 ", [&] { remote.put(7, four); });
  expect_error(range, "offset 18446744073709551614 ", [&] { remote.put(~std::size_t{1}, four); });
  expect_error(range, "get .*4 elements at offset 8 ", [&] { remote.get(8, four); });
  expect_error(range, "offset 10 ", [&] { return remote.get(10); });
  EXPECT_NO_THROW(remote.put(10, std::span<int>{}));
  barrier(world());
  EXPECT_THAT(region.local(), Each(0));
  EXPECT_THAT(four, Each(7));
}

TEST(Regions, OneRanksFailedAllocationFailsOnAllAndTheTeamGoesOn) {
  const bool culprit = world().rank() == world().size() - 1;
  const std::string who = "rank " + to_string(world().size() - 1);
  expect_error(ErrorCode::out_of_memory, who, [&] { SharedRegion<char>(world(), culprit ? 1ULL << 50U : 1); });
  expect_error(ErrorCode::out_of_memory, who, [&] { SharedRegion<double>(world(), culprit ? 1ULL << 62U : 1); });
  const Team fresh{MPI_COMM_WORLD};
  expect_error(ErrorCode::out_of_memory, who, [&] { SharedRegion<char>(fresh, culprit ? 1ULL << 45U : 1); });
  expect_error(ErrorCode::out_of_range, who + " asked for -3", [&] { SharedRegion<char>(world(), culprit ? -3 : 1); });
  EXPECT_EQ(SharedRegion<int>(world(), 3).size(), 3U);
  EXPECT_EQ(allreduce(world(), 1, Op::sum), world().size());
}

TEST(Regions, MemoryIsReusedOnlyWhenAllRanksHaveLetGo) {
  const Team team{MPI_COMM_WORLD};
  SharedRegion<int> region{team, 100};
  const int* const address = region.local().data();
  region.local()[0] = 42;
  Remote<int> kept = team.rank() == 0 ? region.on(team.size() - 1) : Remote<int>{};
  region = {};

  const SharedRegion<int> second{team, 100};
  EXPECT_NE(second.local().data(), address);
  EXPECT_EQ(kept ? kept.get(0) : 42, 42);
  kept = {};
  EXPECT_EQ(SharedRegion<int>(team, 100).local().data(), address);
}

TEST(Regions, ManyLiveOnesStaySeparateWhileTheHeapGrows) {
  const Team team{MPI_COMM_WORLD};
  std::vector<SharedRegion<int>> regions;
  for (int i = 0; i < 60; ++i) {
    regions.emplace_back(team, 1 + (i * 7919 + team.rank() * 50021) % 200000);
    regions.back().on(right()).put(regions.back().on(right()).size() - 1, i);
  }
  barrier(team);
  for (int i = 0; const SharedRegion<int>& region : regions) EXPECT_EQ(region.local().back(), i++);
}

TEST(Regions, AClosedOneRefusesEveryHandle) {
  const SharedRegion<int> region{world(), 1 << 20};
  const Remote<int> remote = region.on(right());
  region.close();
  region.close();
  expect_error(ErrorCode::invalid_argument, "closed", [&] { remote.put(0, 1); });
  expect_error(ErrorCode::invalid_argument, "closed", [&] { return region.local(); });
  expect_error(ErrorCode::invalid_argument, "empty", [&] { return Remote<int>{}.get(0); });
}

TEST(Regions, ServeAsBuffersOfCollectives) {
  const SharedRegion<int> input{world(), 3000};
  const SharedRegion<int> output{world(), 3000};
  std::ranges::fill(input.local(), 2);
  allreduce(world(), input, output, Op::sum);
  allreduce(world(), inplace(output), Op::sum);
  EXPECT_THAT(output.local(), Each(2 * world().size() * world().size()));
}

}  // namespace
}  // namespace mullion::test
