#include <sys/mman.h>

#include <algorithm>
#include <numeric>

#include "lib/system/pages.hpp"
#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using testing::Each;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

// The share of the whole pages in `memory` that exist.
double resident(std::span<char> memory) {
  const std::span<std::byte> pages = detail::whole_pages(std::as_writable_bytes(memory));
  std::vector<unsigned char> flags(pages.size() / detail::page_size());
  if (mincore(pages.data(), pages.size(), flags.data()) != 0) return 0;  // not even mapped
  return static_cast<double>(std::ranges::count(flags, 1)) / static_cast<double>(flags.size());
}

TEST(Heaps, ClosingALargeRegionGivesItsPagesBack) {
  const SharedRegion<char> region{world(), 16 * mebibyte};
  const std::span<char> memory = region.local();
  EXPECT_EQ(resident(memory), 1);
  region.on(right()).put(0, 'x', detached);
  region.close();
  EXPECT_EQ(resident(memory), 0);
}

TEST(Heaps, LeavePagesUntouchedOnRequestAndStillZeroThem) {
  const Team team{MPI_COMM_WORLD};
  for (const bool is_reused : {false, true}) {
    const SharedRegion<char> shared{team, 16 * mebibyte + 5, Pages::untouched};
    const OneSidedRegion<char> one_sided{team, is_reused ? 300000 : 16 * mebibyte + 5, Pages::untouched};
    EXPECT_LT(resident(shared.local()), 0.2);  // a huge page may reach in
    if (!is_reused) {
      EXPECT_LT(resident(one_sided.local()), 0.2);
    }
    for (const std::span<char> memory : {shared.local(), one_sided.local()}) {
      EXPECT_EQ(std::ranges::count(memory, 0), std::ssize(memory));
      std::ranges::fill(memory, 'x');
    }
  }
  for (int round = 0; round < 2; ++round) {
    const OneSidedRegion<char> odd{team, 100};
    const OneSidedRegion<char> small{team, 20000, Pages::untouched};
    EXPECT_EQ(std::ranges::count(small.local(), 0), 20000);
    std::ranges::fill(small.local(), 'x');
  }
}

TEST(Heaps, OfAFixedSizeDoNotGrowButAreReused) {
  const Team team{MPI_COMM_WORLD, Settings{}.set("heap_size", "1m")};
  for (int round = 0; round < 2; ++round) {
    const SharedRegion<char> shared{team, mebibyte};
    const OneSidedRegion<char> one_sided{team, mebibyte};
    expect_error(ErrorCode::out_of_memory, "MULLION_HEAP_SIZE .* 1048576", [&] { SharedRegion<char>(team, 1); });
    expect_error(ErrorCode::out_of_memory, "MULLION_HEAP_SIZE .* 1048576", [&] { OneSidedRegion<char>(team, 1); });
  }
}

TEST(Heaps, ASubteamHasRegionsOfItsOwn) {
  const Team half = world().split(world().rank() % 2, -world().rank());
  for (const Memory memory : {Memory::shared, Memory::one_sided, Memory::exposed}) {
    const Spread<int> counts{memory, 1, half};
    counts[0].apply(0, Op::sum, 1);
    barrier(half);
    EXPECT_EQ(counts->local()[0], half.rank() == 0 ? half.size() : 0);
  }
}

TEST(Heaps, ExposedMemoryKeepsItsContentsAndMayOverlapOrBeEmpty) {
  std::vector<int> owned(100);
  std::iota(owned.begin(), owned.end(), 0);
  const SharedRegion<int> whole = expose(world(), owned);
  const SharedRegion<int> tail = expose(world(), std::span{owned}.subspan(world().rank() == 0 ? 51 : 100));
  EXPECT_EQ(whole.data(), owned.data());
  EXPECT_EQ(whole.on(right()).get(99), 99);
  EXPECT_EQ(tail.on(0).get(0), 51);
  EXPECT_EQ(tail.on(world().size() - 1).size(), world().size() == 1 ? 49U : 0U);
  expect_error(ErrorCode::invalid_argument, "not aligned", [&] { return tail.subregion(0, 2).as<double>(); });

  whole.on(right()).put(7, -7, detached);
  tail.close();
  whole.close();
  EXPECT_EQ(owned[7], -7) << "close() completes every rank's puts";
  expect_error(ErrorCode::invalid_argument, "closed", [&] { whole.on(0).put(0, 1); });
}

TEST(Heaps, TheEndOfAnExposedArrayCanBeExposedToo) {
  std::vector<int> owned(100000);
  std::iota(owned.begin(), owned.end(), 0);
  const SharedRegion<int> whole = expose(world(), owned);
  const SharedRegion<int> end = expose(world(), std::span{owned}.last(10));
  EXPECT_EQ(end.on(right()).get(0), 99990);
  end.close();
  whole.close();
}

TEST(ManyRegions, FiveThousandSymmetricOnesLiveAtOnce) {
  const Team team{MPI_COMM_WORLD};
  std::vector<SharedRegion<int>> regions;
  for (int i = 0; i < 5000; ++i) regions.emplace_back(team, 1 + i % 700).on(right()).put(i % 700, i, detached);
  team.quiet();
  barrier(team);
  for (int i = 0; const SharedRegion<int>& region : regions) EXPECT_EQ(region.local().back(), i++);
}

TEST(ManyRegions, ExposedOnesAreCappedAndComeBackWhenDropped) {
  const Team team{MPI_COMM_WORLD};
  std::vector<int> owned(1);
  std::vector<SharedRegion<int>> regions;
  expect_error(ErrorCode::out_of_memory, "256 exposed", [&] {
    while (regions.size() < 300) regions.push_back(expose(team, owned));
  });
  EXPECT_THAT(SharedRegion<char>(team, 8 * mebibyte).local().last(9), Each(0));
  regions.clear();
  expose(team, owned).close();
}

// The rma channel sends the low 16 bits of its count of messages.
TEST(ManyCalls, PassTheWrapOfAChannelsCounter) {
  const Team team{MPI_COMM_WORLD};
  for (int call = 0; call < 66000; ++call) ASSERT_EQ(allreduce(team, call, Op::sum), call * team.size());
}

}  // namespace
}  // namespace mullion::test
