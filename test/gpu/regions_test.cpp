#include <numeric>

#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

using DeviceRegions = Gpu;

TEST_F(DeviceRegions, StartZeroedAndMayDifferInSize) {
  const gpu::DeviceRegion<long> region{world(), 1000 * rank};
  for (int peer = 0; peer < ranks; ++peer) {
    EXPECT_EQ(region.on(peer).get(0, region.on(peer).size()), std::vector<long>(1000 * detail::at(peer)));
  }
}

TEST_F(DeviceRegions, TakePutsAndGetsFromHostAndDeviceMemory) {
  constexpr std::size_t count = 350001;  // more pieces than are in flight across nodes
  const gpu::DeviceRegion<int> region{world(), 2 * count + 1};
  const auto values_of = [](int owner) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), owner);
    return values;
  };
  region.on(right).put(0, rank + 1);
  region.on(right, region.data() + 1).put(0, values_of(rank));
  region.on(right).put(1 + count, OnDevice<int>{values_of(-rank)});
  barrier(world());
  EXPECT_EQ(region.on(rank).get(0), left + 1);
  EXPECT_TRUE(region.on(rank).get(1, count) == values_of(left));
  EXPECT_TRUE(region.on(right).get(1 + count, count) == values_of(-rank));
  const OnDevice<int> fetched{count};
  region.on(right).get(1, fetched);
  EXPECT_TRUE(fetched.values() == values_of(rank));
  barrier(world());
}

TEST_F(DeviceRegions, RefuseWhatLiesOutside) {
  const gpu::DeviceRegion<int> region{world(), 4};
  expect_error(ErrorCode::out_of_range, "3 elements at offset 2 would lie outside the 4", [&] {
    region.on(right).put(2, std::array{1, 2, 3});
  });
  expect_error(ErrorCode::out_of_range, "at offset -1", [&] { static_cast<void>(region.on(right).get(-1)); });
  expect_error(ErrorCode::out_of_range, "the team has ranks", [&] { static_cast<void>(region.on(ranks)); });
  expect_error(ErrorCode::invalid_argument, "the handle is empty", [] { gpu::DeviceRemote<int>{}.put(0, 1); });
  EXPECT_THAT(region.on(right).get(0, 4), testing::Each(0));
  const gpu::DeviceRemote<int> remote = region.on(right);
  region.close();
  expect_error(ErrorCode::invalid_argument, "closed", [&] { remote.put(0, 1); });
  EXPECT_EQ(remote.direct(), nullptr);
}

TEST_F(DeviceRegions, ThatOneRankCannotHaveAreAnErrorOnAll) {
  const std::string last = std::to_string(ranks - 1);
  expect_error(ErrorCode::out_of_memory, "rank " + last + ": allocating 1125899906842624 ",
               [&] { gpu::DeviceRegion<char>(world(), rank == ranks - 1 ? 1L << 50 : 1); });
  expect_error(ErrorCode::out_of_range, "rank " + last + " asked for -1 elements",
               [&] { gpu::DeviceRegion<char>(world(), rank == ranks - 1 ? -1 : 1); });
  EXPECT_EQ(gpu::DeviceRegion<char>(world(), 3).size(), 3U);
}

TEST_F(DeviceRegions, GoBackOnlyOnceAllRanksHaveDroppedThem) {
  const Team team{MPI_COMM_WORLD};
  gpu::DeviceRegion<int> region{team, 16 << 20};
  const int* const middle = region.data() + region.size() / 8;
  region.on(rank).put(0, 7);
  gpu::DeviceRemote<int> kept = rank == 0 ? region.on(left) : gpu::DeviceRemote<int>{};
  region = {};
  region = {team, 1};
  EXPECT_TRUE(detail::device_of(middle));
  if (rank == 0) {
    EXPECT_EQ(std::exchange(kept, {}).get(0), 7);
  }
  gpu::DeviceRegion<int>(team, 1).close();
  EXPECT_FALSE(detail::device_of(middle));
}

}  // namespace
}  // namespace mullion::test
