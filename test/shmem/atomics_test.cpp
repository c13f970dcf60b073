// Atomics, waits, tests and locks.
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "test/shmem/support.hpp"

namespace mullion::test {
namespace {

TEST_P(ShmemOn, AtomicsGiveTheOldValueAndLeaveTheirNeighbours) {
  const auto check = [&]<class T>(T /*type*/) {
    T* const cell = symmetric<T>(3, 12) + 1;
    constexpr T highest = std::numeric_limits<T>::max();
    EXPECT_EQ(shmem_atomic_fetch_add(cell, T{3}, right), T{12});
    EXPECT_EQ(shmem_atomic_fetch_inc(cell, right), T{15});
    EXPECT_EQ(shmem_atomic_fetch_or(cell, T{0b111}, right), T{16});
    EXPECT_EQ(shmem_atomic_fetch_and(cell, T{0b11101}, right), T{0b10111});
    EXPECT_EQ(shmem_atomic_fetch_xor(SHMEM_CTX_DEFAULT, cell, T{0b110}, right), T{0b10101});
    EXPECT_EQ(shmem_atomic_compare_swap(cell, T{1}, T{2}, right), T{0b10011});
    EXPECT_EQ(shmem_atomic_compare_swap(cell, T{0b10011}, highest, right), T{0b10011});
    EXPECT_EQ(shmem_atomic_swap(cell, T{40}, right), highest);
    EXPECT_EQ(shmem_fadd(cell, static_cast<T>(-10), right), T{40});
    EXPECT_EQ(shmem_cswap(cell, T{30}, T{8}, right), T{30});
    EXPECT_EQ(shmem_finc(cell, right), T{8});
    shmem_atomic_add(cell, T{2}, right);
    shmem_fence();
    shmem_atomic_and(cell, T{0b1110}, right);
    shmem_fence();
    shmem_atomic_or(cell, T{0b0110}, right);
    shmem_fence();
    shmem_atomic_xor(cell, T{0b0011}, right);
    shmem_fence();
    shmem_atomic_inc(cell, right);
    shmem_barrier_all();
    EXPECT_THAT(copy_of(cell - 1, 3), ElementsAre(12, 0b1110, 12));
  };
  std::apply([&](auto... types) { (check(types), ...); }, std::tuple<int, unsigned long>{});
}

TEST_P(ShmemOn, FloatingPointNumbersAreSetSwappedAndFetched) {
  auto* const small = symmetric<float>(1, 1.5F);
  auto* const large = symmetric<double>(1, -2.25);
  EXPECT_EQ(shmem_float_atomic_swap(small, 0.125F, right), 1.5F);
  EXPECT_EQ(shmem_float_fetch(small, right), 0.125F);
  EXPECT_EQ(shmem_double_atomic_fetch(large, right), -2.25);
  shmem_double_atomic_set(large, 1e300, right);
  shmem_barrier_all();
  EXPECT_EQ(*large, 1e300);
}

TEST_P(ShmemOn, NonblockingAtomicsHaveFetchedAfterAQuiet) {
  auto* const cells = symmetric<unsigned>(8, 6);
  std::array<unsigned, 8> old{};
  shmem_uint_atomic_fetch_nbi(old.data(), cells, right);
  shmem_uint_atomic_swap_nbi(&old[1], cells + 1, 1, right);
  shmem_uint_atomic_compare_swap_nbi(&old[2], cells + 2, 6, 2, right);
  shmem_uint_atomic_fetch_inc_nbi(&old[3], cells + 3, right);
  shmem_uint_atomic_fetch_add_nbi(&old[4], cells + 4, 3, right);
  shmem_uint_atomic_fetch_and_nbi(&old[5], cells + 5, 12, right);
  shmem_uint_atomic_fetch_or_nbi(&old[6], cells + 6, 12, right);
  shmem_ctx_uint_atomic_fetch_xor_nbi(SHMEM_CTX_DEFAULT, &old[7], cells + 7, 12, right);
  shmem_quiet();
  EXPECT_THAT(old, Each(6));
  shmem_barrier_all();
  EXPECT_THAT(copy_of(cells, 8), ElementsAre(6, 1, 2, 7, 9, 4, 14, 10));
}

TEST_P(ShmemOn, NoUpdateOfAContendedWordIsLost) {
  constexpr long rounds = 30;
  long* const counter = symmetric<long>(1);
  for (long round = 0; round < rounds; ++round) {
    shmem_long_atomic_inc(counter, 0);
    shmem_long_atomic_fetch_add(counter, 2, 0);
    for (long seen = 0, expected = -1; seen != expected;) {
      expected = seen;
      seen = shmem_long_atomic_compare_swap(counter, expected, expected + 4, 0);
    }
  }
  shmem_barrier_all();
  EXPECT_EQ(shmem_long_atomic_fetch(counter, 0), 7 * rounds * pes);
}

// Every PE works out what all have sent it.
TEST_P(ShmemOn, RandomUpdatesOfSeveralKindsAllCount) {
  constexpr std::size_t words = 300;
  auto* const sums = symmetric<std::uint64_t>(words);
  auto* const bits = symmetric<std::uint32_t>(words);
  std::vector<std::uint64_t> expected_sums(words);
  std::vector<std::uint32_t> expected_bits(words);
  for (int origin = 0; origin < pes; ++origin) {
    std::mt19937 random{at(origin)};
    for (int i = 0; i < 600; ++i) {
      const auto target = static_cast<int>(random() % at(pes));
      const std::size_t word = random() % words;
      const auto value = static_cast<std::uint32_t>(random());
      if (origin == me)
        shmem_uint64_atomic_add(sums + word, value, target), shmem_uint32_atomic_xor(bits + word, value, target);
      if (target == me) expected_sums[word] += value, expected_bits[word] ^= value;
    }
  }
  shmem_barrier_all();
  EXPECT_EQ(copy_of(sums, words), expected_sums);
  EXPECT_EQ(copy_of(bits, words), expected_bits);
}

TEST_P(ShmemOn, TestsCompareTheVariableOnTheLeft) {
  int* const minus_one = symmetric<int>(1, -1);
  const auto outcomes = [&](int value) {
    std::vector<int> all;
    for (const int cmp : {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE})
      all.push_back(shmem_int_test(minus_one, cmp, value));
    return all;
  };
  EXPECT_THAT(outcomes(-2), ElementsAre(0, 1, 1, 1, 0, 0));
  EXPECT_THAT(outcomes(-1), ElementsAre(1, 0, 0, 1, 0, 1));
  EXPECT_THAT(outcomes(0), ElementsAre(0, 1, 0, 0, 1, 1));
  EXPECT_EQ(shmem_ushort_test(symmetric<unsigned short>(1, 40000), SHMEM_CMP_GT, 1), 1);
}

TEST_P(ShmemOn, TestsOfArraysHeedTheMaskAndTheVector) {
  long* const flags = symmetric<long>(4);
  flags[1] = flags[3] = 5;
  const std::array only_odd{1, 0, 7, 0};
  const std::array only_even{0, 1, 0, 1};
  const std::array<long, 4> values{0, 4, 1, 5};
  std::array<std::size_t, 4> indices{};
  EXPECT_EQ(shmem_long_test_all(flags, 4, nullptr, SHMEM_CMP_EQ, 5), 0);
  EXPECT_EQ(shmem_long_test_all(flags, 4, only_odd.data(), SHMEM_CMP_EQ, 5), 1);
  EXPECT_EQ(shmem_long_test_any(flags, 4, only_even.data(), SHMEM_CMP_EQ, 5), SIZE_MAX);
  EXPECT_EQ(shmem_long_test_some(flags, 4, indices.data(), only_even.data(), SHMEM_CMP_EQ, 5), 0U);
  EXPECT_EQ(shmem_long_test_all_vector(flags, 4, only_odd.data(), SHMEM_CMP_GE, values.data()), 1);
  EXPECT_EQ(shmem_long_test_any_vector(flags, 4, nullptr, SHMEM_CMP_LT, values.data()), 2U);
  ASSERT_EQ(shmem_long_test_some_vector(flags, 4, indices.data(), nullptr, SHMEM_CMP_EQ, values.data()), 2U);
  EXPECT_THAT(copy_of(indices.data(), 2), testing::UnorderedElementsAre(0, 3));

  std::set<std::size_t> found;
  for (int i = 0; i < 100; ++i) found.insert(shmem_long_test_any(flags, 4, nullptr, SHMEM_CMP_EQ, 5));
  EXPECT_THAT(found, ElementsAre(1, 3));
}

TEST_P(ShmemOn, AnEmptyWaitSetEndsAtOnce) {
  int* const flags = symmetric<int>(2);
  const std::array none{1, 1};
  for (const std::size_t count : {0U, 2U}) {
    shmem_int_wait_until_all(flags, count, none.data(), SHMEM_CMP_EQ, 1);
    EXPECT_EQ(shmem_int_wait_until_any(flags, count, none.data(), SHMEM_CMP_EQ, 1), SIZE_MAX);
    EXPECT_EQ(shmem_int_wait_until_some(flags, count, nullptr, none.data(), SHMEM_CMP_EQ, 1), 0U);
    EXPECT_EQ(shmem_int_test_all(flags, count, none.data(), SHMEM_CMP_EQ, 1), 1);
    EXPECT_EQ(shmem_int_test_any(flags, count, none.data(), SHMEM_CMP_EQ, 0), SIZE_MAX);
  }
}

TEST_P(ShmemOn, WaitsSeeEveryPesFlag) {
  int* const flags = symmetric<int>(at(pes));
  std::vector<int> values(at(pes));
  std::vector<std::size_t> indices(at(pes));
  for (int round = 1; round <= 4; ++round) {
    std::iota(values.begin(), values.end(), 10 * round);
    for (int pe = 0; pe < pes; ++pe) shmem_int_atomic_set(flags + me, values[at(me)], pe);
    std::vector<int> seen(at(pes));
    if (round == 1) shmem_int_wait_until_all_vector(flags, at(pes), nullptr, SHMEM_CMP_EQ, values.data());
    for (int i = 0; round == 2 && i < pes; ++i)
      ++seen.at(shmem_int_wait_until_any(flags, at(pes), seen.data(), SHMEM_CMP_GE, 20));
    while (const std::size_t count = round == 3 ? shmem_wait_until_some_vector(flags, at(pes), indices.data(),
                                                                               seen.data(), SHMEM_CMP_EQ, values.data())
                                                : 0) {
      for (const std::size_t index : std::span{indices}.first(count)) ++seen.at(index);
    }
    while (round == 4 && shmem_int_test_all(flags, at(pes), nullptr, SHMEM_CMP_GE, 40) == 0) {
    }
    EXPECT_THAT(seen, Each(round == 2 || round == 3 ? 1 : 0));
    EXPECT_EQ(copy_of(flags, at(pes)), values);
    shmem_barrier_all();
  }
}

TEST_P(ShmemOn, ALockKeepsOthersOutAndCompletesItsHoldersPuts) {
  constexpr int rounds = 15;
  volatile long* const lock = symmetric<long>(1);  // as before OpenSHMEM 1.4
  int* const count = symmetric<int>(1);
  for (int round = 0; round < rounds; ++round) {
    if (round % 3 != 0 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
    shmem_int_p(count, shmem_int_g(count, pes - 1) + 1, pes - 1);
    shmem_clear_lock(lock);
  }
  shmem_barrier_all();
  EXPECT_EQ(shmem_int_g(count, pes - 1), rounds * pes);
  if (me == pes - 1) {
    EXPECT_EQ(shmem_test_lock(lock), 0);
  }
  shmem_barrier_all();
  EXPECT_EQ(shmem_test_lock(lock), 1);
  shmem_barrier_all();
  if (me == pes - 1) shmem_clear_lock(lock);
  shmem_barrier_all();
  EXPECT_EQ(+*lock, 0);
}

TEST_P(ShmemOn, ThreadsUpdateAndSignalAtOnceOnTheirOwnContexts) {
  int level = 0;
  shmem_query_thread(&level);
  if (level != SHMEM_THREAD_MULTIPLE) GTEST_SKIP() << "it needs SHMEM_THREAD_MULTIPLE";
  constexpr int threads = 3;
  constexpr int rounds = 40;
  long* const counter = symmetric<long>(1);
  auto* const signals = symmetric<std::uint64_t>(threads);
  int* const data = symmetric<int>(threads * rounds);
  const auto work = [&](int thread) {
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    ASSERT_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context), 0);
    for (int round = 0; round < rounds; ++round) {
      shmem_ctx_long_atomic_inc(context, counter, right);
      shmem_ctx_int_put_signal(context, data + thread * rounds + round, &round, 1, signals + thread, 1,
                               SHMEM_SIGNAL_ADD, right);
      shmem_signal_wait_until(signals + thread, SHMEM_CMP_GT, at(round));
      if (round % 8 == 0) shmem_ctx_quiet(context);
    }
    shmem_ctx_destroy(context);
  };
  std::vector<std::jthread> workers(threads);
  for (int thread = 0; thread < threads; ++thread) workers[at(thread)] = std::jthread{work, thread};
  workers.clear();
  shmem_barrier_all();
  EXPECT_EQ(*counter, threads * rounds);
  EXPECT_THAT(copy_of(signals, threads), Each(rounds));
  for (int i = 0; i < threads * rounds; ++i) ASSERT_EQ(data[i], i % rounds);
}

}  // namespace
}  // namespace mullion::test
