// Puts, gets and accumulates, as section 11.3 of MPI-3.1 defines them.
#include <complex>
#include <numeric>
#include <set>

#include "lib/text.hpp"
#include "test/bindings/windows/support.hpp"

namespace mullion::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST_F(Windows, CountDisplacementsInTheTargetsUnit) {
  std::byte* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(64, 1 + rank % 2 * 7, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
  std::fill_n(base, 64, std::byte{0});
  const char letter = 'x';
  MPI_Win_fence(0, window);
  MPI_Put(&letter, 1, MPI_CHAR, right, 3, 1, MPI_CHAR, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(std::find(base, base + 64, std::byte{'x'}) - base, rank % 2 == 0 ? 3 : 24);
  MPI_Win_free(&window);
}

TEST_F(Windows, PutAndGetBetweenDifferentDatatypesAndTouchNoGap) {
  constexpr int count = 6000;
  const OwnWindow<int> window{3 * count, -1};
  const OwnType every_other = OwnType::vector(count, 1, 2, MPI_INT);
  const OwnType pairs = OwnType::vector(count / 2, 2, 5, MPI_INT);
  std::vector<int> sent(2 * count);
  std::iota(sent.begin(), sent.end(), rank);
  std::vector<int> returned(2 * count, -2);
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  MPI_Put(sent.data(), 1, every_other, right, 7, 1, pairs, window);
  MPI_Win_flush(right, window);
  MPI_Get(returned.data(), 1, every_other, right, 7, 1, pairs, window);
  MPI_Win_unlock(right, window);

  std::vector<int> expected(3 * count, -1);
  for (std::size_t i = 0; i < count; ++i) {
    expected[7 + i / 2 * 5 + i % 2] = left + 2 * static_cast<int>(i);
    sent[2 * i + 1] = -2;
  }
  EXPECT_TRUE(window.values() == expected);
  EXPECT_TRUE(returned == sent);
}

TEST_F(Windows, DoNothingForNoRankOrNoData) {
  const OwnWindow<int> window{rank == 0 ? 0U : 1U, 5};
  int word = 9;
  MPI_Win_lock_all(0, window);
  EXPECT_EQ(MPI_Put(&word, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Fetch_and_op(&rank, &word, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Get(&word, 0, MPI_INT, 0, 0, 0, MPI_INT, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Accumulate(&word, 0, MPI_INT, right, 0, 0, MPI_INT, MPI_SUM, window), MPI_SUCCESS);
  MPI_Win_unlock_all(window);
  EXPECT_EQ(word, 9);
  EXPECT_THAT(window.values(), Each(5));
}

TEST_F(Windows, CountBothAStridedPatchAndASingleElementInIt) {
  constexpr int rounds = 300;
  for (const int side : {7, 40}) {
    const OwnWindow<double> window{50 * 50};
    const OwnType patch = OwnType::vector(side, side, 50, MPI_DOUBLE);
    const std::vector<double> ones(40 * 40, 1);
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < rounds; ++round) {
      MPI_Accumulate(ones.data(), side * side, MPI_DOUBLE, 0, 0, 1, patch, MPI_SUM, window);
      MPI_Accumulate(ones.data(), 1, MPI_DOUBLE, 0, 53, 1, MPI_DOUBLE, MPI_SUM, window);
    }
    MPI_Win_unlock_all(window);
    std::vector<double> expected(50 * 50);
    for (int i = 0; i < side * side && rank == 0; ++i) expected[detail::at(i / side * 50 + i % side)] = rounds * ranks;
    expected[53] *= 2;
    EXPECT_TRUE(window.values() == expected) << side;
  }
}

// Every length of a run has its own mix of whole vectors, shorter ones and single numbers. The last patch takes several
// pieces.
template <class T>
void expect_sums_in_patches(MPI_Datatype type) {
  constexpr int width = 41;
  const int right = (rank_in() + 1) % ranks_in();
  for (int length = 1; length < width; length += length < 18 ? 1 : 11) {
    const int rows = length == 40 ? 70 : 3;
    const OwnWindow<T> window{detail::at(rows * width), 1000};
    const OwnType patch{[&](MPI_Datatype* made) {
      MPI_Type_create_subarray(2, std::array{rows, width}.data(), std::array{rows - 1, length}.data(),
                               std::array{1, 1}.data(), MPI_ORDER_C, type, made);
    }};
    std::vector<T> operands(detail::at(rows * width));
    std::iota(operands.begin(), operands.end(), 0);
    MPI_Win_fence(0, window);
    MPI_Accumulate(operands.data(), 1, patch, right, 0, 1, patch, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    std::vector<T> expected(operands.size());
    for (int i = 0; i < rows * width; ++i) {
      const bool is_in_patch = i > width && i % width >= 1 && i % width <= length;
      expected[detail::at(i)] = 1000 + static_cast<T>(is_in_patch ? i : 0);
    }
    EXPECT_TRUE(std::ranges::equal(window.own, expected)) << length;
  }
}

TEST_F(Windows, AddPatchesOfEveryWidth) {
  expect_sums_in_patches<float>(MPI_FLOAT);
  expect_sums_in_patches<double>(MPI_DOUBLE);
  expect_sums_in_patches<int>(MPI_INT);
  expect_sums_in_patches<long>(MPI_LONG);
}

TEST_F(Windows, GiveEachFetchAndAddItsOwnTicket) {
  constexpr long rounds = 2000;
  const OwnWindow<long> window{1};
  const long one = 1;
  long sum = 0;
  MPI_Win_lock_all(0, window);
  for (long round = 0, ticket = 0; round < rounds; ++round, sum += ticket) {
    MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, window);
    MPI_Win_flush(0, window);
  }
  MPI_Win_unlock_all(window);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(sum, rounds * ranks * (rounds * ranks - 1) / 2);
}

TEST_F(Windows, ApplyOneOriginsAccumulatesInOrder) {
  const OwnWindow<int> window{3, 100};
  const std::array operands{2, 3, 4};
  std::array<int, 5> seen{};
  const OwnType spread = OwnType::vector(3, 1, 2, MPI_INT);
  std::array<int, 3> last{};
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  MPI_Accumulate(operands.data(), 3, MPI_INT, right, 0, 3, MPI_INT, MPI_REPLACE, window);
  MPI_Get_accumulate(operands.data(), 3, MPI_INT, seen.data(), 1, spread, right, 0, 3, MPI_INT, MPI_PROD, window);
  MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, last.data(), 3, MPI_INT, right, 0, 3, MPI_INT, MPI_NO_OP, window);
  MPI_Win_unlock(right, window);
  EXPECT_THAT(seen, ElementsAre(2, 0, 3, 0, 4));
  EXPECT_THAT(last, ElementsAre(4, 9, 16));
}

TEST_F(Windows, FetchALargeStridedTargetIntoAStridedResult) {
  if (!are_taken()) GTEST_SKIP() << "Open MPI 4 crashes on it across hosts";
  constexpr int rows = 90;
  const OwnWindow<int> window{rows * 100, rank};
  const OwnType target = OwnType::vector(rows, 70, 100, MPI_INT);
  const OwnType spread = OwnType::vector(rows * 70, 1, 2, MPI_INT);
  std::vector<int> operands(2 * rows * 70);
  std::iota(operands.begin(), operands.end(), 0);
  std::vector<int> seen(operands.size(), -1);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window);
  MPI_Get_accumulate(operands.data(), 1, spread, seen.data(), 1, spread, right, 0, 1, target, MPI_SUM, window);
  MPI_Win_unlock(right, window);
  const std::vector<int> found = window.values();
  for (int i = 0; i < rows * 100; ++i)
    ASSERT_EQ(found[detail::at(i)], rank + (i % 100 < 70 ? 2 * (i / 100 * 70 + i % 100) : 0)) << i;
  for (std::size_t i = 0; i < seen.size(); ++i) ASSERT_EQ(seen[i], i % 2 == 0 ? right : -1) << i;
}

// The drop-in mends these on the windows that stay MPI's too.
class WindowsOfAnyMaker : public Windows, public testing::WithParamInterface<Maker> {
 protected:
  void SetUp() override {
    if (std::getenv("MULLION_PMPI_SKIP") != nullptr)
      GTEST_SKIP() << "the MPIs get it wrong";  // NOLINT(concurrency-mt-unsafe)
    if (ranks == 1 && GetParam() == Maker::program) GTEST_SKIP() << "Open MPI 4 creates no window of one rank";
  }
};
INSTANTIATE_TEST_SUITE_P(Windows, WindowsOfAnyMaker, testing::Values(Maker::mpi, Maker::program));

// Each rank adds by compare-and-swap, and by a plain sum in between.
TEST_P(WindowsOfAnyMaker, CompareAndSwapSixtyFourBits) {
  constexpr std::int64_t step = 0x1'0000'0001;
  constexpr int rounds = 20;
  const OwnWindow<std::int64_t> window{1, 0, MPI_COMM_WORLD, GetParam()};
  MPI_Win_lock_all(0, window);
  for (std::int64_t done = 0, expected = 0, seen = 0; done < rounds; expected = seen) {
    const std::int64_t desired = expected + step;
    MPI_Compare_and_swap(&desired, &expected, &seen, MPI_INT64_T, 0, 0, window);
    MPI_Win_flush(0, window);
    if (seen != expected) continue;
    MPI_Accumulate(&step, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, window);
    ++done;
  }
  MPI_Win_unlock_all(window);
  EXPECT_THAT(window.values(), Each(rank == 0 ? 2 * step * rounds * ranks : 0));
}

template <class T>
void expect_accumulation(MPI_Datatype type, MPI_Op op, T before, T operand, T after, Maker maker = Maker::mpi) {
  const OwnWindow<T> window{70, before, MPI_COMM_WORLD, maker};
  const std::vector<T> operands(33, operand);  // MPIs treat a few in another way than many
  const int right = (rank_in() + 1) % ranks_in();
  T seen{};
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  EXPECT_EQ(MPI_Accumulate(operands.data(), 33, type, right, 0, 33, type, op, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Accumulate(operands.data(), 32, type, right, 33, 32, type, op, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Accumulate(operands.data(), 4, type, right, 65, 4, type, op, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Fetch_and_op(&operand, &seen, type, right, 69, op, window), MPI_SUCCESS);
  MPI_Win_unlock(right, window);
  EXPECT_EQ(seen, before);
  EXPECT_THAT(window.values(), Each(after));
}

TEST_F(Windows, AccumulateEveryGroupOfTypes) {
  expect_accumulation<short>(MPI_SHORT, MPI_MIN, 5, -7, -7);
  expect_accumulation<int>(MPI_INT, MPI_LXOR, 5, 7, 0);
  expect_accumulation<unsigned char>(MPI_BYTE, MPI_BXOR, 0xf0, 0x3c, 0xcc);
  expect_accumulation<float>(MPI_FLOAT, MPI_MAX, -1.5F, 2.5F, 2.5F);
  expect_accumulation<long double>(MPI_LONG_DOUBLE, MPI_SUM, 1.5L, 2.25L, 3.75L);
  expect_accumulation<std::complex<double>>(MPI_C_DOUBLE_COMPLEX, MPI_PROD, {1, 2}, {3, 4}, {-5, 10});
  expect_accumulation<char>(MPI_CHAR, MPI_SUM, 3, 4, 7);  // which the standard lacks, but the MPIs have
  expect_accumulation<wchar_t>(MPI_WCHAR, MPI_REPLACE, L'a', L'b', L'b');
}

TEST_P(WindowsOfAnyMaker, OrderUnsignedNumbersAsSuch) {
  expect_accumulation<unsigned char>(MPI_UNSIGNED_CHAR, MPI_MAX, 1, 200, 200, GetParam());
  expect_accumulation<unsigned short>(MPI_UNSIGNED_SHORT, MPI_MIN, 40000, 3, 3, GetParam());
  expect_accumulation<unsigned>(MPI_UNSIGNED, MPI_MIN, 1, ~0U, 1, GetParam());
  expect_accumulation<unsigned long>(MPI_UNSIGNED_LONG, MPI_MAX, 1, ~0UL, ~0UL, GetParam());
  expect_accumulation<std::uint64_t>(MPI_UINT64_T, MPI_MIN, ~std::uint64_t{0}, 2, 2, GetParam());
}

TEST_P(WindowsOfAnyMaker, ApplyBitwiseAndLogicalOperatorsToWords) {
  for (const auto& [op, after] : {std::pair<MPI_Op, int>{MPI_BAND, 8},
                                  {MPI_BOR, 14},
                                  {MPI_BXOR, 6},
                                  {MPI_LAND, 1},
                                  {MPI_LOR, 1},
                                  {MPI_LXOR, 0}}) {
    expect_accumulation<std::int32_t>(MPI_INT32_T, op, 12, 10, after, GetParam());
    expect_accumulation<std::int64_t>(MPI_INT64_T, op, 12, 10, after, GetParam());
  }
}

TEST_P(WindowsOfAnyMaker, FindTheLargestUnsignedNumbersOfAllRanksInAStridedTarget) {
  constexpr std::uint64_t high = std::uint64_t{1} << 63U;
  const OwnWindow<std::uint64_t> window{3, 5, MPI_COMM_WORLD, GetParam()};
  const OwnType ends = OwnType::vector(2, 1, 2, MPI_UNSIGNED_LONG);
  const std::array<std::uint64_t, 2> operands{high + detail::at(rank), rank == 0 ? high : 7};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Win_lock_all(0, window);
  MPI_Raccumulate(operands.data(), 2, MPI_UNSIGNED_LONG, 0, 0, 1, ends, MPI_MAX, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_unlock_all(window);
  const std::vector<std::uint64_t> found = window.values();
  if (rank == 0) {
    EXPECT_THAT(found, ElementsAre(high + detail::at(ranks - 1), 5U, high));
  }
}

// All ranks access rank 0 in one epoch without a lock.
void in_active_epoch(bool has_fences, MPI_Win window, const std::function<void()>& access) {
  if (has_fences) {
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    access();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    return;
  }
  std::vector<int> all(detail::at(ranks_in()));
  std::iota(all.begin(), all.end(), 0);
  if (rank_in() == 0) MPI_Win_post(OwnGroup{all}, 0, window);
  MPI_Win_start(OwnGroup{{0}}, 0, window);
  access();
  MPI_Win_complete(window);
  if (rank_in() == 0) MPI_Win_wait(window);
}

TEST_P(WindowsOfAnyMaker, OrderUnsignedNumbersAndSwapSixtyFourBitsWithoutALock) {
  constexpr std::uint64_t high = std::uint64_t{1} << 63U;
  for (const bool has_fences : {true, false}) {
    const OwnWindow<std::uint64_t> window{4, 5, MPI_COMM_WORLD, GetParam()};
    const std::uint64_t own = high + detail::at(rank);
    const std::array<std::uint64_t, 2> operands{own, 5};
    std::array<std::uint64_t, 2> seen{};
    in_active_epoch(has_fences, window, [&] {
      EXPECT_EQ(MPI_Accumulate(operands.data(), 2, MPI_UNSIGNED_LONG, 0, 0, 2, MPI_UNSIGNED_LONG, MPI_MAX, window),
                MPI_SUCCESS);
      EXPECT_EQ(MPI_Fetch_and_op(&own, seen.data(), MPI_UINT64_T, 0, 2, MPI_MIN, window), MPI_SUCCESS);
      EXPECT_EQ(MPI_Compare_and_swap(&own, &operands[1], &seen[1], MPI_UINT64_T, 0, 3, window), MPI_SUCCESS);
    });
    EXPECT_EQ(seen[0], 5U);
    int winners = seen[1] == 5 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(winners, 1);
    const std::vector<std::uint64_t> found = window.values();
    if (rank == 0) {
      EXPECT_THAT(found, ElementsAre(high + detail::at(ranks - 1), 5U, 5U, seen[1] == 5 ? own : seen[1]));
    }
  }
}

// Results that arrive later than the drop-in takes them to would lose an update here.
TEST_P(WindowsOfAnyMaker, LoseNoMaximumThatRanksContendForWithoutALock) {
  const OwnWindow<unsigned> window{2, 0, MPI_COMM_WORLD, GetParam()};
  for (unsigned round = 0; round < 40; ++round) {
    const unsigned least = round * 0x06000000U;
    const unsigned own = least + (static_cast<unsigned>(rank) + round) % static_cast<unsigned>(ranks);
    const std::array operands{own, own};
    in_active_epoch(round % 2 == 0, window,
                    [&] { MPI_Accumulate(operands.data(), 2, MPI_UNSIGNED, 0, 0, 2, MPI_UNSIGNED, MPI_MAX, window); });
    EXPECT_THAT(window.own, Each(rank == 0 ? least + static_cast<unsigned>(ranks) - 1 : 0)) << round;
  }
}

// The numbers lie on both sides of the top bit, and most of them inside a displacement unit.
template <class Unsigned>
void expect_order_among_fields(MPI_Datatype type, Maker maker) {
  constexpr Unsigned high = Unsigned{1} << (8 * sizeof(Unsigned) - 1);
  using Record = std::array<Unsigned, 4>;
  const OwnWindow<Record> window{2, {5, 5, 5, 5}, MPI_COMM_WORLD, maker};
  const OwnType last_three{
      [&](MPI_Datatype* made) { MPI_Type_create_indexed_block(1, 3, std::array{1}.data(), type, made); }};
  const auto number_of = [](int rank, int round) {
    return static_cast<Unsigned>(((rank + round) % 2 == 0 ? high : 0) + detail::at(6 + rank));
  };
  for (int round = 0; round < 12; ++round) {
    const bool finds_largest = round % 4 < 2;
    Unsigned best = finds_largest ? 0 : std::numeric_limits<Unsigned>::max();
    if (rank_in() == 0) {
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
      window.own[1] = {5, best, best, best};
      MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    std::set<Unsigned> earlier{best};
    for (int rank = 0; rank < ranks_in(); ++rank) {
      best = finds_largest ? std::max(best, number_of(rank, round)) : std::min(best, number_of(rank, round));
      if (rank != rank_in()) earlier.insert(number_of(rank, round));
    }
    const std::vector<Unsigned> operands(3, number_of(rank_in(), round));
    Record seen{};
    const auto access = [&] {
      EXPECT_EQ(MPI_Get_accumulate(operands.data(), 3, type, seen.data(), 1, last_three, 0, 1, 1, last_three,
                                   finds_largest ? MPI_MAX : MPI_MIN, window),
                MPI_SUCCESS);
    };
    if (round % 3 == 0) {
      MPI_Win_lock_all(0, window), access(), MPI_Win_unlock_all(window);
    } else {
      in_active_epoch(round % 3 == 1, window, access);
    }
    EXPECT_EQ(seen[0], 0U);
    EXPECT_THAT((std::set<Unsigned>{seen.begin() + 1, seen.end()}), testing::IsSubsetOf(earlier)) << round;
    const std::vector<Record> found = window.values();
    if (rank_in() == 0) {
      EXPECT_THAT(found, ElementsAre(Record{5, 5, 5, 5}, Record{5, best, best, best})) << round;
    }
  }
}

TEST_P(WindowsOfAnyMaker, OrderTheUnsignedFieldsOfARecordWithALockAndWithoutALock) {
  expect_order_among_fields<unsigned>(MPI_UNSIGNED, GetParam());
  expect_order_among_fields<unsigned long>(MPI_UNSIGNED_LONG, GetParam());
}

TEST_P(WindowsOfAnyMaker, FetchTheUnsignedMaximaOfALongStridedTarget) {
  constexpr int count = 700;
  constexpr unsigned long high = 1UL << 63U;
  const OwnWindow<unsigned long> window{2 * count, 5, MPI_COMM_WORLD, GetParam()};
  std::vector<unsigned long> operands(count);
  std::iota(operands.begin(), operands.end(), high);
  std::vector<unsigned long> seen(count);
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  EXPECT_EQ(MPI_Get_accumulate(operands.data(), count, MPI_UNSIGNED_LONG, seen.data(), count, MPI_UNSIGNED_LONG, right,
                               0, 1, OwnType::vector(count, 1, 2, MPI_UNSIGNED_LONG), MPI_MAX, window),
            MPI_SUCCESS);
  MPI_Win_unlock(right, window);
  EXPECT_THAT(seen, Each(5U));
  const std::vector<unsigned long> found = window.values();
  for (std::size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], i % 2 == 0 ? high + i / 2 : 5) << i;
}

TEST_P(WindowsOfAnyMaker, KeepTheirEpochsAsTheyWereAfterASynchronisationFails) {
  constexpr int no_assertion = 1 << 20;
  constexpr int no_type_of_lock = 99;
  const OwnWindow<unsigned> window{1, 5, MPI_COMM_WORLD, GetParam()};
  const unsigned largest = ~0U;
  testing::internal::CaptureStderr();
  EXPECT_NE(MPI_Win_lock(no_type_of_lock, right, 0, window), MPI_SUCCESS);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  EXPECT_NE(MPI_Win_fence(MPI_MODE_NOSUCCEED | no_assertion, window), MPI_SUCCESS);
  testing::internal::GetCapturedStderr();
  EXPECT_EQ(MPI_Accumulate(&largest, 1, MPI_UNSIGNED, right, 0, 1, MPI_UNSIGNED, MPI_MAX, window), MPI_SUCCESS);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  EXPECT_THAT(window.values(), Each(largest));
}

TEST_P(WindowsOfAnyMaker, RefuseAnAccessOutsideAnEpochAndTouchNothing) {
  const OwnWindow<int> window{4, 1, MPI_COMM_WORLD, GetParam()};
  const std::array words{7, 7};
  const auto expect_refusal = [&](const char* when) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(class_of(MPI_Put(words.data(), 2, MPI_INT, right, 1, 2, MPI_INT, window)), MPI_ERR_RMA_SYNC) << when;
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                testing::HasSubstr(detail::text("mullion: MPI_Put on rank ", rank,
                                                ": 8 bytes at offset 4 (displacement 1) of rank ", right,
                                                " are accessed outside an epoch")))
        << when;
  };
  expect_refusal("after the unlock of its own part");
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  if (right != rank) expect_refusal("under a lock of another rank");
  MPI_Win_unlock(rank, window);
  MPI_Win_lock_all(0, window), MPI_Win_unlock_all(window);
  expect_refusal("after MPI_Win_unlock_all");
  MPI_Barrier(MPI_COMM_WORLD);
  for (const bool has_fences : {true, false}) {
    in_active_epoch(has_fences, window, [] {});
    expect_refusal(has_fences ? "after the last fence" : "after MPI_Win_complete");
  }
  EXPECT_THAT(window.values(), Each(1));
}

TEST_P(WindowsOfAnyMaker, RefuseAnAccessOutsideTheWindowAndTouchNothing) {
  const OwnWindow<int> window{4, 1, MPI_COMM_WORLD, GetParam()};
  const OwnType wide = OwnType::vector(2, 1, 4, MPI_INT);
  const OwnType backwards = OwnType::vector(2, 1, -1, MPI_INT);
  const OwnType vast{[](MPI_Datatype* made) { MPI_Type_create_resized(MPI_INT, 0, MPI_Aint{1} << 62, made); }};
  std::array words{7, 7};
  std::array allowed{0, 0};
  testing::internal::CaptureStderr();
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  EXPECT_EQ(class_of(MPI_Put(words.data(), 2, MPI_INT, right, 3, 2, MPI_INT, window)), MPI_ERR_RMA_RANGE);
  EXPECT_EQ(class_of(MPI_Get(words.data(), 2, MPI_INT, right, 0, 1, wide, window)), MPI_ERR_RMA_RANGE);
  EXPECT_EQ(class_of(MPI_Accumulate(words.data(), 2, MPI_INT, right, 0, 1, backwards, MPI_SUM, window)),
            MPI_ERR_RMA_RANGE);
  EXPECT_EQ(class_of(MPI_Fetch_and_op(&rank, words.data(), MPI_INT, right, MPI_Aint{1} << 62, MPI_SUM, window)),
            MPI_ERR_RMA_RANGE);
  EXPECT_EQ(class_of(MPI_Compare_and_swap(&rank, &rank, words.data(), MPI_INT, right, -1, window)), MPI_ERR_DISP);
  EXPECT_EQ(class_of(MPI_Put(words.data(), 2, MPI_INT, right, 0, 5, vast, window)), MPI_ERR_RMA_RANGE);
  EXPECT_EQ(MPI_Get(allowed.data(), 2, MPI_INT, right, 1, 1, backwards, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Put(words.data(), 2, MPI_INT, MPI_PROC_NULL, 3, 2, MPI_INT, window), MPI_SUCCESS);
  MPI_Win_unlock(right, window);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr(detail::text("mullion: MPI_Put on rank ", rank,
                                              ": 8 bytes at offset 12 (displacement 3) of rank ", right,
                                              " lie outside its part of 16 bytes")));
  EXPECT_THAT(words, Each(7));
  EXPECT_THAT(allowed, Each(1));
  EXPECT_THAT(window.values(), Each(1));
}

TEST_F(Windows, LeaveThePaddingOfAPairAlone) {
  if (!are_taken()) GTEST_SKIP() << only_for_ours;
  struct Pair {
    double value;
    int index;
    int mine;
  };
  const OwnWindow<Pair> window{900, {1, 99, 1000 + rank}};
  const std::vector<Pair> operands(900, {rank % 2 * 1.0, rank, -1});
  MPI_Win_lock_all(0, window);
  MPI_Accumulate(operands.data(), 900, MPI_DOUBLE_INT, ranks - 1, 0, 900, MPI_DOUBLE_INT, MPI_MINLOC, window);
  MPI_Win_unlock_all(window);
  for (const Pair& pair : window.values()) {
    ASSERT_EQ(pair.index, rank == ranks - 1 ? 0 : 99);
    ASSERT_EQ(pair.mine, 1000 + rank);
  }
}

TEST_F(Windows, TakeTheElementOfAStructFromAMemberThatHasData) {
  if (!are_taken()) GTEST_SKIP() << only_for_ours;
  const OwnWindow<int> window{3, 0x3fffffff};
  const OwnType last_two{[](MPI_Datatype* made) {
    const std::array<MPI_Datatype, 2> types{MPI_FLOAT, MPI_INT};
    MPI_Type_create_struct(2, std::array{0, 2}.data(), std::array<MPI_Aint, 2>{0, 4}.data(), types.data(), made);
  }};
  const std::array operands{1, 2};
  MPI_Win_lock_all(0, window);
  MPI_Accumulate(operands.data(), 2, MPI_INT, right, 0, 1, last_two, MPI_SUM, window);
  MPI_Win_unlock_all(window);
  EXPECT_THAT(window.values(), ElementsAre(0x3fffffff, 0x40000000, 0x40000001));
}

TEST_F(Windows, CompleteTheRequestFormsBesideOtherRequests) {
  const OwnWindow<int> window{4, 10};
  std::array<int, 3> got{};
  std::array<MPI_Request, 6> requests{};
  MPI_Win_lock_all(0, window);
  MPI_Irecv(&got[2], 1, MPI_INT, left, 0, MPI_COMM_WORLD, requests.data());
  MPI_Rput(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window, &requests[1]);
  MPI_Rget(got.data(), 1, MPI_INT, right, 1, 1, MPI_INT, window, &requests[2]);
  MPI_Raccumulate(&rank, 1, MPI_INT, right, 2, 1, MPI_INT, MPI_SUM, window, &requests[3]);
  MPI_Rget_accumulate(&rank, 1, MPI_INT, &got[1], 1, MPI_INT, right, 3, 1, MPI_INT, MPI_PROD, window, &requests[4]);
  MPI_Isend(&rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[5]);
  EXPECT_THAT(requests, Each(testing::Ne(MPI_REQUEST_NULL)));
  EXPECT_EQ(MPI_Waitall(6, requests.data(), MPI_STATUSES_IGNORE), MPI_SUCCESS);
  EXPECT_THAT(requests, Each(MPI_REQUEST_NULL));
  EXPECT_THAT(got, ElementsAre(10, 10, left));
  MPI_Win_unlock_all(window);
  EXPECT_THAT(window.values(), ElementsAre(left, 10, 10 + left, 10 * left));
}

TEST_F(Windows, RefuseAnAccessWithBadArgumentsAndTouchNothing) {
  if (!are_taken()) GTEST_SKIP() << only_for_ours;
  const OwnWindow<int> window{4, 1};
  std::array words{7, 7};
  testing::internal::CaptureStderr();
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  EXPECT_EQ(class_of(MPI_Accumulate(words.data(), 1, MPI_FLOAT, right, 0, 1, MPI_INT, MPI_SUM, window)), MPI_ERR_TYPE);
  EXPECT_EQ(class_of(MPI_Put(words.data(), 1, MPI_INT, ranks, 0, 1, MPI_INT, window)), MPI_ERR_RANK);
  EXPECT_EQ(class_of(MPI_Put(words.data(), -1, MPI_INT, right, 0, 1, MPI_INT, window)), MPI_ERR_COUNT);
  EXPECT_EQ(class_of(MPI_Put(words.data(), 2, MPI_INT, right, 0, 1, MPI_INT, window)), MPI_ERR_TRUNCATE);
  EXPECT_EQ(class_of(MPI_Put(words.data(), 1, MPI_DATATYPE_NULL, right, 0, 1, MPI_INT, window)), MPI_ERR_TYPE);
  EXPECT_EQ(class_of(MPI_Accumulate(words.data(), 1, MPI_FLOAT, right, 0, 1, MPI_FLOAT, MPI_BOR, window)), MPI_ERR_OP);
  EXPECT_EQ(class_of(MPI_Accumulate(words.data(), 1, MPI_INT, right, 0, 1, MPI_INT, MPI_OP_NULL, window)), MPI_ERR_OP);
  MPI_Win_unlock(right, window);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("8 bytes do not fit a buffer of 4"));
  EXPECT_THAT(words, Each(7));
  EXPECT_THAT(window.values(), Each(1));
}

}  // namespace
}  // namespace mullion::test
