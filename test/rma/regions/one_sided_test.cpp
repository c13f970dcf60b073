#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <set>
#include <unordered_set>

#include "test/support/regions.hpp"

namespace {
bool forbids_memory_files = false;
}

// Stands in for a container's system call filter. Every file that Mullion shares passes through here.
extern "C" int fchmod(int fd, mode_t mode) noexcept {
  errno = EPERM;
  return forbids_memory_files ? -1 : static_cast<int>(syscall(SYS_fchmod, fd, mode));
}

namespace mullion::test {
namespace {

using testing::Each;
using testing::ElementsAre;

RegionKey key_from_the_right(const Team& team, const RegionKey& own) {
  return allgather(team, own)[static_cast<std::size_t>(right())];
}

TEST(OneSidedRegions, AreMadeByOneRankAloneAndOpenedByAll) {
  OneSidedRegion<int> inbox;
  RegionKey key;
  if (world().rank() == 0) key = (inbox = {world(), world().size()}).key();
  broadcast(world(), key, 0);
  const Remote<int> theirs{world(), key};
  EXPECT_EQ(theirs.rank(), 0);
  EXPECT_EQ(theirs.size(), world().size());
  theirs.put(world().rank(), 4);
  barrier(world());
  if (inbox) {
    EXPECT_THAT(inbox.local(), Each(4));
  }
}

TEST(OneSidedRegions, LiveUntilTheOwnerAndEveryRemoteAreGone) {
  const Team team{MPI_COMM_WORLD};
  OneSidedRegion<int> own{team, 100};
  const int* const address = own.data();
  own.local()[99] = 42;
  const RegionKey key = key_from_the_right(team, own.key());
  Remote<int> first{team, key};
  barrier(team);
  own = {};
  barrier(team);

  Remote<int> second{team, key};
  first = {};
  const OneSidedRegion<int> another{team, 100};
  EXPECT_NE(another.data(), address);
  barrier(team);
  EXPECT_EQ(second.get(99), 42);
  second = {};
  barrier(team);
  expect_error(ErrorCode::invalid_argument, "stale: rank " + std::to_string(right()), [&] { Remote<int>(team, key); });

  const OneSidedRegion<int> successor{team, 100};
  EXPECT_EQ(successor.data(), address);
  barrier(team);
  expect_error(ErrorCode::invalid_argument, "stale", [&] { Remote<int>(team, key); });
  barrier(team);
  EXPECT_THAT(successor.local(), Each(0));
}

// Either answer is right, as long as an opened region is the one that the key was made for.
TEST(OneSidedRegions, AKeyThatRacesWithTheOwnersDropNeverOpensOtherMemory) {
  for (int round = 1; round <= 100; ++round) {
    OneSidedRegion<int> own{world(), 1};
    own.local()[0] = round;
    const RegionKey key = key_from_the_right(world(), own.key());
    if ((round + world().rank()) % 2 == 0) own = {};
    const OneSidedRegion<int> perhaps_in_its_place{world(), 1};
    try {
      EXPECT_EQ(Remote<int>(world(), key).get(0), round);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("stale"));
    }
  }
  barrier(world());
}

TEST(OneSidedRegions, AGarbledOrForeignKeyIsAnError) {
  const OneSidedRegion<int> own{world(), 10};
  const RegionKey key = key_from_the_right(world(), own.key());
  for (std::size_t bit = 0; bit < 8 * sizeof key; ++bit) {
    RegionKey garbled = key;
    reinterpret_cast<std::byte*>(&garbled)[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_THROW(Remote<int>(world(), garbled), Error);
  }
  expect_error(ErrorCode::invalid_argument, "empty", [&] { Remote<int>(world(), RegionKey{}); });
  expect_error(ErrorCode::invalid_argument, "another team", [&] { Remote<int>(Team{MPI_COMM_WORLD}, key); });
  expect_error(ErrorCode::invalid_argument, "is for int32, not float32", [&] { Remote<float>(world(), key); });
  barrier(world());
}

TEST(OneSidedRegions, TheKeyOfAPieceOpensJustThatPiece) {
  const OneSidedRegion<std::uint32_t> own{world(), 6};
  const Remote<std::uint64_t> piece{world(),
                                    key_from_the_right(world(), own.subregion(2, 2).as<std::uint64_t>().key())};
  piece.put(0, 0x100000001);
  expect_error(ErrorCode::out_of_range, "outside the 1 ", [&] { piece.put(1, 1); });
  barrier(world());
  EXPECT_THAT(own.local(), ElementsAre(0, 0, 1, 1, 0, 0));
}

TEST(OneSidedRegions, MayBeEmptyOrWidelyAligned) {
  struct alignas(128) Wide {
    char letter;
  };
  const OneSidedRegion<char> empty{world(), 0};
  const OneSidedRegion<Wide> wide{world(), 3};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(wide.data()) % 128, 0U);
  const Remote<char> nothing{world(), key_from_the_right(world(), empty.key())};
  expect_error(ErrorCode::out_of_range, "outside the 0 ", [&] { nothing.put(0, 'x'); });
  barrier(world());
}

TEST(OneSidedRegions, ShareATypeWithSymmetricOnes) {
  const std::array<Region<int>, 3> regions{SharedRegion<int>{world(), 2}, OneSidedRegion<int>{world(), 2},
                                           OneSidedRegion<int>{world(), 2}};
  for (const Region<int>& region : regions) {
    region.on(world().rank()).put(1, 3);
    EXPECT_THAT(allreduce(world(), region, Op::sum), ElementsAre(0, 3 * world().size()));
  }
  EXPECT_EQ(regions[0].kind(), RegionKind::shared);
  EXPECT_EQ(regions[1].kind(), RegionKind::one_sided);
  EXPECT_EQ(Remote<int>(world(), OneSidedRegion<int>{regions[1]}.key()).get(1), 3);
  expect_error(ErrorCode::invalid_argument, "is one-sided", [&] { SharedRegion<int>{regions[1]}.close(); });
  EXPECT_EQ(regions[1].on(right()).size(), world().size() == 1 ? 2U : 0U);
  EXPECT_THAT(to_string(regions[1]), testing::StartsWith("one-sided region "));
  EXPECT_EQ((std::unordered_set<Region<int>>{regions.begin(), regions.end()}).size(), 3U);
  const std::vector<std::uint64_t> ids = allgather(world(), regions[1].id());
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());
}

TEST(OneSidedRegions, TenThousandLiveOnesStaySeparateWhileTheHeapGrows) {
  const Team team{MPI_COMM_WORLD};
  std::vector<OneSidedRegion<int>> regions;
  std::vector<RegionKey> keys;
  for (int i = 0; i < 10000; ++i) {
    regions.emplace_back(team, 1 + i * 7919 % 900).local().back() = i;
    if (i % 100 == 99) keys.push_back(regions.back().key());
  }
  keys = allgather(team, keys);
  for (std::size_t i = 0; i < 100; ++i) {
    const Remote<int> theirs{team, keys[100 * static_cast<std::size_t>(right()) + i]};
    EXPECT_EQ(theirs.get(theirs.size() - 1), 100 * i + 99);
  }
  barrier(team);
  for (int i = 0; const OneSidedRegion<int>& region : regions) EXPECT_EQ(region.local().back(), i++);
}

TEST(OneSidedRegions, TooLargeAnAllocationIsAnErrorOrEmptyAndTheHeapGoesOn) {
  expect_error(ErrorCode::out_of_memory, "no room for the 1125899906842624 bytes",
               [] { OneSidedRegion<char>(world(), 1ULL << 50U); });
  expect_error(ErrorCode::out_of_range, "asked for -1 ", [] { OneSidedRegion<char>(world(), -1); });
  EXPECT_FALSE(OneSidedRegion<double>::try_allocate(world(), 1ULL << 62U));
  EXPECT_EQ(OneSidedRegion<double>::try_allocate(world(), 3).size(), 3U);
}

TEST(OneSidedRegions, GoThroughMpiIfOneRankCannotShareItsMemory) {
  forbids_memory_files = world().rank() == 0;
  const Team team{MPI_COMM_WORLD};
  const SharedRegion<int> ones{team, 5000};
  forbids_memory_files = false;
  std::ranges::fill(ones.local(), 1);
  allreduce(team, inplace(ones), Op::sum);
  EXPECT_THAT(ones.local(), Each(team.size()));

  const Spread<std::int64_t> counts{Memory::one_sided, 1, team};
  EXPECT_EQ(counts[right()].direct() == nullptr, world().size() > 1);
  counts[0].apply(0, Op::sum, 1);
  barrier(team);
  EXPECT_EQ(counts[0].get(0), world().size());
}

}  // namespace
}  // namespace mullion::test
