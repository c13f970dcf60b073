#include <array>
#include <sstream>
#include <unordered_set>

#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using testing::ElementsAre;

TEST(Views, ASubregionIsTheSameElementsOfEveryPart) {
  const SharedRegion<int> whole{world(), 6};
  const Region<int> middle = whole.subregion(1, 4).subregion(1, 2);
  middle.on(right()).put(0, std::array{7, 8});
  barrier(world());
  EXPECT_THAT(whole.local(), ElementsAre(0, 0, 7, 8, 0, 0));
  EXPECT_EQ(middle.data(), whole.data() + 2);
  EXPECT_THAT(middle.on(right()).get(0, 2), ElementsAre(7, 8));
  EXPECT_THAT(allreduce(world(), middle, Op::max), ElementsAre(7, 8));
  expect_error(ErrorCode::out_of_range, "offset 2 .* the 2 ", [&] { middle.on(right()).put(2, 1); });
  expect_error(ErrorCode::out_of_range, "-1 elements", [&] { return middle.on(right()).get(0, -1); });
  expect_error(ErrorCode::out_of_range, "2 elements at offset 1 .* the 2 ", [&] { return middle.subregion(1, 2); });
  expect_error(ErrorCode::out_of_range, "offset -1 ", [&] { return whole.subregion(-1, 2); });
}

TEST(Views, ALocalAddressNamesTheSameElementOfAnotherPart) {
  const SharedRegion<int> whole{world(), 6};
  const Region<int> middle = whole.subregion(1, 4);
  const Remote<int> rest = middle.on(right(), whole.data() + 2);
  EXPECT_EQ(rest.size(), 3U);
  rest.put(1, 7);
  barrier(world());
  EXPECT_THAT(whole.local(), ElementsAre(0, 0, 0, 7, 0, 0));
  for (const int outside : {0, 5})
    expect_error(ErrorCode::out_of_range, "not that of an element",
                 [&] { return middle.on(right(), whole.data() + outside); });
}

TEST(Views, ATeamFindsTheRegionOfALocalAddress) {
  const SharedRegion<int> before{world(), 4};
  SharedRegion<std::uint64_t> words{world(), 3 + world().rank()};
  const SharedRegion<int> after{world(), 4};
  const Remote<std::uint64_t> rest = remote_at(world(), right(), words.data() + 2);
  EXPECT_EQ(rest.size(), 1U + static_cast<unsigned>(right()));
  EXPECT_EQ(rest.fetch(0, Op::sum, 5), 0U);
  remote_at(world(), right(), after.data() + 3).put(0, 9);
  barrier(world());
  EXPECT_EQ(words.local()[2], 5U);
  EXPECT_THAT(after.local(), ElementsAre(0, 0, 0, 9));

  const int on_stack = 0;
  const int* const dropped = SharedRegion<int>{world(), 1}.data();
  for (const int* address : {&on_stack, static_cast<const int*>(before.data() + 4), dropped})
    expect_error(ErrorCode::out_of_range, "in no SharedRegion", [&] { return remote_at(world(), 0, address); });
  expect_error(ErrorCode::invalid_argument, "byte 4 .* not aligned to 8",
               [&] { return remote_at(world(), 0, reinterpret_cast<const double*>(before.data() + 1)); });
}

TEST(Views, ASmallerPartHasWhatItHasOfASubregion) {
  const SharedRegion<int> whole{world(), world().rank() == 0 ? 10 : 4};
  for (int rank = 0; rank < world().size(); ++rank) {
    EXPECT_EQ(whole.subregion(3, 5).on(rank).size(), rank == 0 ? 5U : 1U);
    EXPECT_EQ(whole.subregion(6, 4).on(rank).size(), rank == 0 ? 4U : 0U);
  }
  EXPECT_EQ(whole.subregion(6, 4).size(), world().rank() == 0 ? 4U : 0U);
}

TEST(Views, AnotherTypeSeesTheSameBytesIfTheyFit) {
  const SharedRegion<std::uint32_t> words{world(), 5};
  words.subregion(2, 2).as<std::uint64_t>().on(right()).put(0, 0x0000000900000009);
  barrier(world());
  EXPECT_THAT(words.local(), ElementsAre(0, 0, 9, 9, 0));
  EXPECT_EQ(words.as<std::byte>().size(), 20U);
  expect_error(ErrorCode::invalid_argument, "20 bytes .* of 8", [&] { return words.as<double>(); });
  expect_error(ErrorCode::invalid_argument, "byte 4, is not aligned to 8",
               [&] { return words.subregion(1, 2).as<double>(); });
}

TEST(Views, KeepTheirRegionAlive) {
  const Region<int> piece = SharedRegion<int>{world(), 8}.subregion(4, 4);
  piece.local()[0] = 5;
  const SharedRegion<int> next{world(), 8};
  EXPECT_EQ(piece.on(right()).get(0), 5);
}

TEST(Views, CompareHashAndPrint) {
  const SharedRegion<double> first{world(), 8};
  const SharedRegion<double> second{world(), 8};
  EXPECT_EQ(first, first.subregion(0, 8));
  EXPECT_NE(first, first.subregion(0, 7));
  EXPECT_NE(first.id(), second.id());
  EXPECT_EQ(first.id(), first.subregion(2, 2).as<char>().id());
  EXPECT_THAT(allgather(world(), first.id()), testing::Each(first.id()));
  EXPECT_EQ((std::unordered_set<Region<double>>{first, second, first.subregion(0, 8), first.subregion(1, 1)}).size(),
            3U);

  std::ostringstream printed;
  printed << first.subregion(2, 3) << ", " << Region<int>{};
  EXPECT_THAT(printed.str(),
              testing::MatchesRegex("region [0-9a-f]{16}: 3 float64 from byte 16 on rank [0-9]+, empty region"));
}

TEST(Views, ADirectPointerReachesExactlyThePartsThatLoadsAndStoresDo) {
  const Team one_node = Team{MPI_COMM_WORLD, {.transport = Transport::automatic}}.node();
  const SharedRegion<int> near{one_node, 2};
  int* const pointer = near.subregion(1, 1).on((one_node.rank() + 1) % one_node.size()).direct();
  ASSERT_NE(pointer, nullptr);
  *pointer = 3;
  barrier(one_node);
  EXPECT_THAT(near.local(), ElementsAre(0, 3));

  const SharedRegion<int> far{Team{MPI_COMM_WORLD, {.ranks_per_node = 1}}, 2};
  EXPECT_EQ(far.on(right()).direct() == nullptr, world().size() > 1);
}

TEST(Views, TryingToAllocateTooMuchGivesAllRanksAnEmptyRegion) {
  EXPECT_FALSE(SharedRegion<char>::try_allocate(world(), world().rank() == 0 ? 1ULL << 50U : 1));
  EXPECT_EQ(SharedRegion<char>::try_allocate(world(), 3).size(), 3U);
}

}  // namespace
}  // namespace mullion::test
