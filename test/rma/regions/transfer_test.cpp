#include <array>
#include <numeric>

#include "lib/system/pages.hpp"
#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using testing::Each;
using testing::ElementsAre;

template <class Values, class... How>
concept CanPut = requires(Remote<int> remote, How... how) {
  remote.put(0, std::declval<Values>(), how...);
};
static_assert(CanPut<std::vector<int>> && CanPut<std::vector<int>&, Detached> && CanPut<std::span<int>, Nonblocking>);
static_assert(CanPut<SharedRegion<int>, Detached> && CanPut<int, Nonblocking>);
static_assert(!CanPut<std::vector<int>, Nonblocking> && !CanPut<std::array<int, 2>, Detached>);
static_assert(!CanPut<std::vector<float>&>);
static_assert(!std::copyable<Request> && std::movable<Request> && std::movable<Future<int>>);

using Transfers = OnAnyMemory;
INSTANTIATE_TEST_SUITE_P(Regions, Transfers, any_memory, name_of_memory);

TEST_P(Transfers, CompleteOnReturnAtTheirRequestOrAtQuiet) {
  const Spread<int> data{GetParam(), 9};
  const Remote<int>& next = data[right()];
  const std::array<int, 2> pair{7, 8};
  next.put(0, 1);
  next.put(1, pair);
  wait_all(next.put(3, 2, nonblocking), next.put(4, pair, nonblocking));
  for (int value = 3; value == 3; ++value) next.put(6, value, detached);  // the value is gone before the quiet
  next.put(7, pair, detached);
  world().quiet(right());
  barrier(world());
  EXPECT_THAT(data->local(), ElementsAre(1, 7, 8, 2, 7, 8, 3, 7, 8));

  std::array<int, 2> early{};
  std::array<int, 2> late{};
  Future<int> one = next.get(6, nonblocking);
  Future<std::vector<int>> three = next.get(2, 3, nonblocking);
  Request request = next.get(0, early, nonblocking);
  next.get(5, late, detached);
  while (!request.test()) {
  }
  EXPECT_THAT(early, ElementsAre(1, 7));
  EXPECT_EQ(one.wait(), 3);
  EXPECT_EQ(one.wait(), 3);
  EXPECT_THAT(three.wait(), ElementsAre(8, 2, 7));
  world().quiet();
  EXPECT_THAT(late, ElementsAre(8, 3));
  barrier(world());
}

TEST_P(Transfers, AFaceOfABoxMovesInOneCall) {
  constexpr int n = 40;
  const Spread<double> data{GetParam(), n * n * n};
  std::vector<double> cube(n * n * n);
  std::iota(cube.begin(), cube.end(), 1);
  const Section east = Section::box({n, n, n}, {1, 1, n - 2}, {n - 2, n - 2, 1});
  const Section west_halo = Section::box({n, n, n}, {1, 1, 0}, {n - 2, n - 2, 1});
  data[right()].put(west_halo, section_of(cube, east), nonblocking).wait();
  barrier(world());

  std::vector<double> expected(cube.size());
  std::vector<double> face;
  for (std::size_t z = 1; z < n - 1; ++z) {
    for (std::size_t y = 1; y < n - 1; ++y) face.push_back(expected[(z * n + y) * n] = cube[(z * n + y) * n + n - 2]);
  }
  EXPECT_TRUE(std::ranges::equal(data->local(), expected));
  EXPECT_EQ(data[right()].get(west_halo), face);
  std::vector<double> back(cube.size());
  data[right()].get(west_halo, section_of(back, west_halo), detached);
  world().quiet();
  EXPECT_EQ(back, expected);
  barrier(world());
}

TEST_P(Transfers, ASectionThatDoesNotFitIsAnErrorThatWritesNothing) {
  const Spread<int> data{GetParam(), 20};
  const Remote<int>& next = data[right()];
  const std::vector<int> six(6, 1);
  expect_error(ErrorCode::out_of_range, "from offset 5 to 20 .* the 20 ", [&] { next.put(Section{5, {{6, 3}}}, six); });
  expect_error(ErrorCode::invalid_argument, "section has 5 elements, the buffer 6", [&] {
    next.put(Section{0, {{5, 2}}}, six);
  });
  expect_error(ErrorCode::out_of_range, "buffer has 6 elements, but its section ends at offset 6", [&] {
    next.put(0, section_of(six, Section{0, {{3, 3}}}));
  });
  expect_error(ErrorCode::invalid_argument, "differ in shape", [&] {
    next.put(Section{0, {{2, 5}, {3, 1}}}, section_of(six, Section{0, {{3, 2}, {2, 1}}}));
  });
  next.put(Section{99, {{0, 3}}}, std::span<int>{});
  barrier(world());
  EXPECT_THAT(data->local(), Each(0));
}

TEST_P(Transfers, AFenceKeepsTheOrderOfDetachedOperations) {
  const Spread<int> data{GetParam(), 30000};
  const Remote<int>& next = data[right()];
  const std::vector<int> large(30000, -1);
  std::array<int, 20> seen{};
  for (std::size_t round = 0; round < seen.size(); ++round) {
    next.put(0, large, detached);
    world().fence();
    next.apply(29999, Op::max, round, detached);
    world().fence(right());
    next.get(29999, std::span{&seen[round], 1}, detached);
    world().fence();
  }
  EXPECT_EQ(next.get(29999), 19) << "a blocking call keeps the order too";
  world().quiet();
  for (std::size_t round = 0; round < seen.size(); ++round) EXPECT_EQ(seen[round], round);
  barrier(world());
}

TEST_P(Transfers, WaitAnyReportsEachRequestOnce) {
  const Spread<int> data{GetParam(), 1};
  data->local()[0] = 10 + world().rank();
  barrier(world());
  std::vector<Future<int>> futures(1);
  for (int rank = 0; rank < world().size(); ++rank) futures.push_back(data[rank].get(0, nonblocking));
  std::vector<std::size_t> reported;
  while (const std::optional<std::size_t> position = wait_any(futures)) {
    EXPECT_EQ(futures[*position].wait(), 9 + *position);
    reported.push_back(*position);
  }
  EXPECT_EQ(reported.size(), futures.size() - 1);
  expect_error(ErrorCode::invalid_argument, "empty", [&] { futures[0].wait(); });
  barrier(world());
}

TEST_P(Transfers, AnyNumberOfDetachedOnesMayWaitForAQuiet) {
  constexpr int count = 4500;
  const Spread<int> data{GetParam(), count};
  for (int i = 0; i < count; ++i) data[right()].put(i, 1, detached);
  world().quiet();
  barrier(world());
  EXPECT_THAT(data->local(), Each(1));
}

TEST(Regions, PendingOperationsKeepTheirRegionsAlive) {
  const Team team{MPI_COMM_WORLD};
  const SharedRegion<int> target{team, 50000};
  {
    const OneSidedRegion<int> source{team, 50000};
    std::ranges::fill(source.local(), 5);
    target.on(right()).put(0, source.subregion(0, 50000), detached);
  }
  const OneSidedRegion<int> zeros_in_its_place{team, 50000};
  team.quiet();
  barrier(team);
  EXPECT_THAT(target.local(), Each(5));

  Future<int> future = SharedRegion<int>{team, 1}.on(right()).get(0, nonblocking);
  const SharedRegion<int> next{team, 1};
  next.local()[0] = 9;
  EXPECT_EQ(future.wait(), 0);
}

TEST(Regions, APutToAllRanksReachesEveryPartOrNone) {
  const auto ranks = static_cast<std::size_t>(world().size());
  const SharedRegion<int> region{world(), 3 * ranks + (world().rank() == 0 ? 0 : 1)};
  const std::size_t own = 3 * static_cast<std::size_t>(world().rank());
  const std::array<int, 1> one{1};
  region.on_all().put(own, 1);
  Request request = region.on_all().put(own + 1, one, nonblocking);
  region.on_all().put(own + 2, one, detached);
  expect_error(ErrorCode::out_of_range, "part of rank 0", [&] { region.on_all().put(3 * ranks, 7); });
  while (!request.test()) {
  }
  world().quiet();
  barrier(world());
  EXPECT_THAT(region.local().first(3 * ranks), Each(1));
  EXPECT_THAT(region.local().subspan(3 * ranks), Each(0));
}

TEST(Regions, APutMayOverlapItsOwnSource) {
  const SharedRegion<int> region{world(), 5000};
  std::iota(region.local().begin(), region.local().end(), 0);
  region.on(world().rank()).put(1, region.local().first(4999));
  for (std::size_t i = 1; i < 5000; ++i) ASSERT_EQ(region.local()[i], i - 1);
}

TEST(Regions, AllRanksGetASourceAsItWasEvenIfTheCallChangesIt) {
  constexpr int count = 100000;
  const SharedRegion<int> region{world(), count + (world().rank() == 0 ? 1 : 2)};
  if (world().rank() == 0) {
    std::iota(region.local().begin(), region.local().end(), 0);
    region.on_all().put(0, region.subregion(1, count), detached);
    world().quiet();
    region.on_all().apply(0, Op::sum, region.local()[0]);
    region.on_all().apply(1, Op::sum, region.local().subspan(1, 2), nonblocking).wait();
    region.on_all().put(Section{3, {{2, 1}}}, section_of(region, Section{4, {{2, 1}}}));
  }
  barrier(world());
  EXPECT_THAT(region.local().first(6), ElementsAre(2, 4, 6, 5, 6, 6));
  EXPECT_EQ(region.local()[count - 1], count);
}

TEST(Regions, QuietAndFenceRefuseABadRank) {
  expect_error(ErrorCode::out_of_range, "quiet on rank -1, ", [] { world().quiet(-1); });
  expect_error(ErrorCode::out_of_range, "fence on rank 99, ", [] { world().fence(99); });
}

// Pages that are only read cost no memory, so this needs 4 GiB.
TEST(HugeTransfers, DeliverTheirLastByte) {
  constexpr std::size_t bytes = (std::size_t{1} << 31U) + 100;
  const bool is_target = world().rank() == world().size() - 1;
  const auto region = SharedRegion<char>::try_allocate(world(), is_target ? bytes : 0, Pages::untouched);
  if (!region || !allreduce(world(), detail::free_memory() > 3 * bytes, Op::logical_and)) GTEST_SKIP() << "needs 6 GiB";
  if (world().rank() == 0) {
    const detail::Mapping pages{bytes};
    const std::span buffer{reinterpret_cast<char*>(pages.data()), bytes};
    const Remote<char> target = region.on(world().size() - 1);
    buffer.back() = 'z';
    target.put(0, buffer);
    EXPECT_EQ(target.get(bytes - 1), 'z');
    target.put(bytes - 1, 'y');
    target.get(0, buffer);
    EXPECT_EQ(buffer.back(), 'y');

    const Section rows{bytes - 2000 * 600000, {{2000, 600000}, {599999, 1}}};
    buffer[rows.size() - 1] = 'x';
    target.put(rows, buffer.first(rows.size()));
    EXPECT_THAT(target.get(bytes - 2, 2), ElementsAre('x', 'y'));
  }
  region.close();
}

}  // namespace
}  // namespace mullion::test
