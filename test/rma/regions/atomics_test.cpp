#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using testing::Each;
using testing::ElementsAre;

template <class T, class O, class V = T>
concept CanApply = requires(Remote<T> remote, O op, V value) {
  remote.apply(0, op, value);
};
static_assert(CanApply<double, decltype(Op::subtract), int> && CanApply<char, decltype(Op::bit_xor)> &&
              CanApply<int, Op>);
static_assert(!CanApply<float, decltype(Op::bit_or)> && !CanApply<double, decltype(Op::avg)>);
static_assert(!CanApply<int, decltype(Op::sum), double> && !CanApply<bool, Op> && !CanApply<Float16, Op>);

using Atomics = OnAnyMemory;
INSTANTIATE_TEST_SUITE_P(Regions, Atomics, any_memory, name_of_memory);

// Returns what each call gave, and then the three elements.
template <class T>
std::vector<double> try_each_on_the_last_element(Memory memory, int target) {
  const Spread<T> data{memory, 3};
  std::ranges::fill(data->local(), T{77});
  barrier(world());
  const Remote<T>& remote = data[target];
  std::vector<double> seen;
  const auto note = [&](T value) { seen.push_back(static_cast<double>(value)); };
  remote.store(2, 5);
  for (const int expected : {4, 5}) {
    const auto [swapped, found] = remote.compare_exchange(2, expected, 6);
    note(swapped ? found : static_cast<T>(found + 100));
  }
  note(remote.exchange(2, 3));
  note(remote.fetch(2, Op::sum, 4));
  note(remote.fetch(2, Op::subtract, 2));
  note(remote.fetch(2, Op::prod, 3));
  note(remote.fetch(2, Op::min, 12));
  note(remote.fetch(2, Op{Op::max}, 14, nonblocking).wait());
  note(remote.load(2));
  for (const T element : remote.get(0, 3)) note(element);
  barrier(world());
  return seen;
}

TEST_P(Atomics, OfEveryWidthWorkOnTheLastElementAndSpareItsNeighbours) {
  const std::vector<double> expected{105, 5, 6, 3, 7, 5, 15, 12, 14, 77, 77, 14};
  for (const int target : {right(), world().rank()}) {
    [&]<class... T>(T...) {
      for (auto* attempt : {&try_each_on_the_last_element<T>...}) EXPECT_EQ(attempt(GetParam(), target), expected);
    }(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, 0, 0U, 0LL, 0UL, 0.0F, 0.0);
  }
}

template <class T>
void expect_unsigned_order() {
  constexpr T top = std::numeric_limits<T>::max() / 2 + 1;
  const SharedRegion<T> region{world(), 2};
  std::ranges::fill(region.local(), T{5});
  barrier(world());
  const T operand = world().rank() == 0 ? top : T{6};
  region.on(0).apply(0, Op::max, operand);
  region.on(0).apply(1, Op::min, operand);
  barrier(world());
  EXPECT_EQ(region.on(0).get(0, 2), (std::vector<T>{top, 5}));
}

TEST(Regions, AtomicMinAndMaxOfUnsignedNumbersHaveTheUnsignedOrder) {
  expect_unsigned_order<std::uint8_t>();
  expect_unsigned_order<std::uint16_t>();
  expect_unsigned_order<std::uint32_t>();
  expect_unsigned_order<std::uint64_t>();
}

TEST(Regions, AtomicsOnFloatsKeepANaNAndCompareBits) {
  const SharedRegion<double> region{world(), 3};
  const Remote<double> next = region.on(right());
  for (const double operand : {1.0, std::nan(""), 2.0, -2.0}) {
    next.apply(0, Op::min, operand);
    next.apply(1, Op::max, operand);
  }
  EXPECT_THAT(next.get(0, 2), Each(testing::IsNan()));
  EXPECT_FALSE(next.compare_exchange(2, -0.0, 1.0).swapped);
  EXPECT_TRUE(next.compare_exchange(0, next.load(0), 1.0).swapped);
}

TEST(Regions, NarrowAtomicSumsWrapInEveryPlaceOfABuffer) {
  const SharedRegion<std::int16_t> region{world(), 200};
  const std::vector<std::int16_t> operands(100, 30000);
  std::vector<int> offsets(100);
  std::iota(offsets.begin(), offsets.end(), 100);
  offsets.erase(offsets.begin() + 50);
  for (int round = 0; round < 2; ++round) {
    region.on(right()).apply(0, Op::sum, operands);
    region.on(right()).apply(offsets, Op::sum, 30000);
  }
  barrier(world());
  EXPECT_EQ(std::ranges::count(region.local(), 60000 - 65536), 199);
}

TEST(Regions, AFetchOfJustOverFourKibibytesGivesEveryResult) {
  const SharedRegion<std::uint64_t> region{world(), 513};
  std::iota(region.local().begin(), region.local().end(), 1);
  const std::vector<std::uint64_t> before{region.local().begin(), region.local().end()};
  barrier(world());
  EXPECT_EQ(region.on(right()).fetch(0, Op::sum, before), before);
}

// Ranks on the owner's node, on other nodes, and the owner itself, with operations that MPI carries out differently.
TEST_P(Atomics, FromAllRanksOnOneCounterGiveTheExactTotal) {
  constexpr std::uint64_t rounds = 40;
  const Spread<std::uint64_t> counters{GetParam(), 3};
  const Remote<std::uint64_t>& owner = counters[0];
  const std::vector<int> repeats(50, 1);
  std::uint64_t tickets = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    tickets += owner.fetch(0, Op::sum, 1);
    owner.apply(repeats, Op::sum, 1, detached);
    owner.apply(1, Op::sum, 1);
    for (Exchanged<std::uint64_t> last; !last.swapped;) last = owner.compare_exchange(2, last.seen, last.seen + 1);
  }
  world().quiet();
  const std::uint64_t total = rounds * static_cast<std::uint64_t>(world().size());
  EXPECT_EQ(allreduce(world(), tickets, Op::sum), total * (total - 1) / 2);
  EXPECT_THAT(owner.get(0, 3), ElementsAre(total, 51 * total, total));
  barrier(world());
}

TEST_P(Atomics, AtARepeatedOffsetEachCountInOrder) {
  const Spread<int> data{GetParam(), 4};
  const Remote<int>& next = data[right()];
  const std::array<std::uint8_t, 4> offsets{3, 1, 3, 3};
  EXPECT_THAT(next.fetch(offsets, Op::sum, std::array{1, 2, 3, 4}), ElementsAre(0, 0, 1, 4));
  EXPECT_THAT(next.exchange(offsets, std::array{5, 6, 7, 8}), ElementsAre(8, 2, 5, 7));
  using E = Exchanged<int>;
  EXPECT_THAT(next.compare_exchange(offsets, std::array{0, 6, 8, 9}, 9),
              ElementsAre(E{false, 8}, E{true, 6}, E{true, 8}, E{true, 9}));
  EXPECT_THAT(next.load(offsets, nonblocking).wait(), Each(9));
  barrier(world());
}

TEST(Regions, FloatsAtARepeatedOffsetRoundOneAfterAnother) {
  const SharedRegion<float> region{world(), 1};
  const std::array<int, 4> offsets{};
  EXPECT_THAT(region.on(right()).fetch(offsets, Op::sum, std::array{1e8F, 3.0F, 3.0F, -1e8F}),
              ElementsAre(0, 1e8, 1e8, 1e8));
  EXPECT_EQ(region.on(right()).load(0), 0);
}

TEST(Regions, AtomicsOnAllRanksGiveResultsByRank) {
  const SharedRegion<long> region{world(), 2};
  region.local()[1] = world().rank();
  barrier(world());
  region.on_all().apply(0, Op::sum, 2, detached);
  region.on_all().apply(std::array{0, 0}, Op::sum, 1, nonblocking).wait();
  world().quiet();
  barrier(world());
  std::vector<long> ranks(static_cast<std::size_t>(world().size()));
  std::iota(ranks.begin(), ranks.end(), 0);
  EXPECT_THAT(region.on_all().load(0), Each(4 * world().size()));
  EXPECT_EQ(region.on_all().fetch(1, Op::max, -1, nonblocking).wait(), ranks);
  barrier(world());
  if (world().rank() == 0) {
    EXPECT_EQ(region.on_all().exchange(1, 7), ranks);
    EXPECT_THAT(region.on_all().compare_exchange(1, 7, 8), Each(Exchanged<long>{true, 7}));
    region.on_all().store(0, 9);
  }
  barrier(world());
  EXPECT_THAT(region.local(), ElementsAre(9, 8));
}

TEST(Regions, ABadAtomicIsAnErrorThatWritesNothing) {
  const SharedRegion<float> region{world(), 4};
  const Remote<float> next = region.on(right());
  std::vector<float> three(3, 1);
  expect_error(ErrorCode::out_of_range, "^apply .* offset 4 ", [&] { next.apply(4, Op::sum, 1); });
  expect_error(ErrorCode::out_of_range, "^fetch .*3 elements at offset 2 ", [&] { next.fetch(2, Op::sum, three); });
  expect_error(ErrorCode::out_of_range, "^store .* offset -2 ", [&] { next.store(std::array{0, 1, -2}, three); });
  expect_error(ErrorCode::invalid_argument, "3 operands for 2 elements", [&] {
    next.exchange(std::array{0, 1}, three);
  });
  expect_error(ErrorCode::invalid_argument, "3 results for 1 elements",
               [&] { next.fetch(std::array{0}, Op::sum, 1, three); });
  expect_error(ErrorCode::invalid_argument, "Op::bit_or is not an atomic on float32",
               [&] { next.apply(0, Op{Op::bit_or}, 1); });
  EXPECT_THAT(next.fetch(std::span<int>{}, Op::sum, 1), testing::IsEmpty());
  barrier(world());
  EXPECT_THAT(region.local(), Each(0));
}

}  // namespace
}  // namespace mullion::test
