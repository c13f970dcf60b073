// Put and get in all their forms, their order, and signals.
#include <mpi.h>

#include <atomic>
#include <numeric>
#include <random>
#include <thread>

#include "test/shmem/support.hpp"

namespace mullion::test {
namespace {

TEST_P(ShmemOn, PutAndGetElementsOfEveryWidth) {
  const auto check = [&]<class T>(T /*type*/) {
    T* const cells = symmetric<T>(7);
    const auto of = [](int pe, int i) { return static_cast<T>(10 * at(pe) + at(i)); };
    const std::array<T, 2> sent{of(me, 1), of(me, 2)};
    shmem_put(cells, sent.data(), 2, right);
    shmem_put_nbi(SHMEM_CTX_DEFAULT, cells + 3, sent.data(), 2, right);
    shmem_p(cells + 6, of(me, 3), right);
    shmem_barrier_all();
    EXPECT_EQ(copy_of(cells, 7),
              (std::vector<T>{of(left, 1), of(left, 2), 0, of(left, 1), of(left, 2), 0, of(left, 3)}));

    std::vector<T> got(5);
    shmem_get(got.data(), cells, 2, right);
    EXPECT_EQ(got[1], sent[1]);
    shmem_get_nbi(&got[2], cells + 3, 2, right);
    shmem_quiet();
    got[4] = shmem_g(cells + 6, right);
    EXPECT_EQ(got, (std::vector<T>{sent[0], sent[1], sent[0], sent[1], of(me, 3)}));
  };
  std::apply([&](auto... types) { (check(types), ...); }, std::tuple<char, short, float, std::uint64_t, long double>{});
}

TEST_P(ShmemOn, AWidthInANameCountsBits) {
  char* const cells = symmetric<char>(64);
  const std::vector<char> ones(64, 1);
  shmem_put8(cells, ones.data(), 1, right);
  shmem_put16_nbi(cells + 2, ones.data(), 1, right);
  shmem_ctx_put32(SHMEM_CTX_DEFAULT, cells + 8, ones.data(), 1, right);
  shmem_put64(cells + 16, ones.data(), 1, right);
  shmem_put128(cells + 32, ones.data(), 1, right);
  shmem_putmem(cells + 57, ones.data(), 3, right);
  shmem_putmem(nullptr, nullptr, 0, right);
  shmem_barrier_all();
  std::vector<char> got(64);
  shmem_get128(got.data(), cells, 4, right);
  EXPECT_EQ(std::ranges::count(got, 1), 1 + 2 + 4 + 8 + 16 + 3);
  EXPECT_EQ(got, copy_of(cells, 64));
}

TEST_P(ShmemOn, APutHasReadItsSourceWhenItReturns) {
  for (const std::size_t count : {1U, 100U, 5000U, 300'000U}) {
    int* const cells = symmetric<int>(2 * count + 1);
    std::vector<int> source(count, me + 1);
    shmem_int_put(cells, source.data(), count, right);
    std::ranges::fill(source, -me - 1);
    shmem_int_put(cells + count, source.data(), count, right);
    std::ranges::fill(source, 0);
    shmem_barrier_all();
    EXPECT_EQ(std::count(cells, cells + count, left + 1), count);
    EXPECT_EQ(std::count(cells + count, cells + 2 * count + 1, -left - 1), count);
    shmem_int_get_nbi(source.data(), cells, count, right);
    shmem_quiet();
    EXPECT_EQ(std::ranges::count(source, me + 1), count);
  }
}

TEST_P(ShmemOn, StridesCountElementsOnBothSides) {
  auto* const cells = symmetric<short>(8, -1);
  const std::array<short, 5> source{1, 2, 3, 4, 5};
  shmem_short_iput(cells, source.data(), 3, 2, 3, right);
  shmem_iput16(cells + 1, source.data() + 1, 1, 2, 2, right);
  shmem_barrier_all();
  EXPECT_THAT(copy_of(cells, 8), ElementsAre(1, 2, 4, 3, -1, -1, 5, -1));
  std::vector<short> got(6);
  shmem_short_iget(got.data(), cells, 2, 3, 3, right);
  EXPECT_THAT(got, ElementsAre(1, 0, 3, 0, 5, 0));
  shmem_iget16(got.data(), cells + 3, 1, -1, 4, right);
  EXPECT_THAT(got, ElementsAre(3, 4, 2, 1, 5, 0));
}

// The pieces touch and overlap. Where they overlap they have the same bytes, so their order does not matter.
TEST_P(ShmemOn, ManySmallPutsAllArrive) {
  constexpr std::size_t bytes = 100'000;
  auto* const cells = symmetric<unsigned char>(bytes);
  std::vector<unsigned char> pattern(bytes);
  for (std::size_t i = 0; i < bytes; ++i) pattern[i] = static_cast<unsigned char>(i % 251 + 1);
  std::vector<unsigned char> expected(bytes);
  std::mt19937 random{1};
  for (int i = 0; i < 1500; ++i) {
    const std::size_t length = 1 + random() % (i % 20 == 0 ? 600 : 24);
    const std::size_t offset = random() % (bytes - length);
    shmem_putmem(cells + offset, &pattern[offset], length, right);
    std::copy_n(&pattern[offset], length, &expected[offset]);
  }
  shmem_barrier_all();
  EXPECT_TRUE(copy_of(cells, bytes) == expected);
}

TEST_P(ShmemOn, AFenceOrdersPutsToOnePe) {
  constexpr std::size_t count = 20'000;
  int* const data = symmetric<int>(count);
  int* const flags = symmetric<int>(2);
  for (int round = 1; round <= 10; ++round) {
    const std::vector<int> source(count, round);
    const std::size_t length = round % 2 == 0 ? count : 3;
    shmem_int_p(data, -1, right);
    shmem_fence();
    shmem_int_put_nbi(data, source.data(), length, right);
    shmem_fence();
    shmem_int_atomic_set(flags, round, right);
    shmem_int_wait_until(flags, SHMEM_CMP_EQ, round);
    EXPECT_EQ(std::count(data, data + length, round), length);
    shmem_int_p(flags + 1, round, left);
    shmem_int_wait_until(flags + 1, SHMEM_CMP_EQ, round);
    shmem_quiet();
  }
}

TEST_P(ShmemOn, AQuietCompletesPutsForAThirdPe) {
  long* const cells = symmetric<long>(3);
  const int next = (right + 1) % pes;
  shmem_long_p(cells, 1, next);
  shmem_long_p(cells + 1, me + 1, next);
  shmem_quiet();
  shmem_long_atomic_inc(cells + 2, right);
  shmem_long_wait(cells + 2, 0);
  EXPECT_EQ(shmem_long_g(cells + 1, right), left + 1);
}

TEST_P(ShmemOn, ASignalFollowsItsData) {
  auto* const signal = symmetric<std::uint64_t>(1);
  std::uint64_t round = 0;
  for (const std::size_t count : {0U, 1U, 700U, 8000U, 50'000U}) {
    long* const data = symmetric<long>(count);
    const std::vector<long> source(count, me + 1);
    ++round;
    round % 2 == 0 ? shmem_long_put_signal(data, source.data(), count, signal, round, SHMEM_SIGNAL_SET, right)
                   : shmem_put64_signal_nbi(data, source.data(), count, signal, 1, SHMEM_SIGNAL_ADD, right);
    EXPECT_EQ(shmem_signal_wait_until(signal, SHMEM_CMP_GE, round), round);
    EXPECT_EQ(std::count(data, data + count, left + 1), count);
    EXPECT_EQ(shmem_signal_fetch(signal), round);
    shmem_quiet();
  }
}

// A quiet now and then races with the target for the signals that are under way.
TEST_P(ShmemOn, EverySignalIsAddedExactlyOnce) {
  constexpr int rounds = 200;
  auto* const signal = symmetric<std::uint64_t>(1);
  int* const cells = symmetric<int>(at(pes * rounds));
  for (int round = 0; round < rounds; ++round) {
    const int one = 1;
    shmem_int_put_signal(cells + me * rounds + round, &one, 1, signal, 1, SHMEM_SIGNAL_ADD, 0);
    if (round % 7 == 0) shmem_quiet();
  }
  while (me == 0 && shmem_signal_fetch(signal) < at(pes * rounds)) {
  }
  EXPECT_EQ(std::accumulate(cells, cells + pes * rounds, 0), me == 0 ? pes * rounds : 0);
  shmem_barrier_all();
  EXPECT_EQ(*signal, me == 0 ? at(pes * rounds) : 0);
}

TEST_P(ShmemOn, AQuietEndsWhileItsTargetIsBlockedInMpi) {
  auto* const signal = symmetric<std::uint64_t>(1);
  int* const cells = symmetric<int>(4);
  const int last = pes - 1;
  if (me == 0) {
    for (const int i : {0, 1}) shmem_int_put_signal(cells + i, &pes, 1, signal, 5, SHMEM_SIGNAL_ADD, last);
    shmem_int_p(cells + 2, pes, last);
    shmem_int_atomic_add(cells + 3, pes, last);
    shmem_quiet();
    if (last != 0) MPI_Send(nullptr, 0, MPI_BYTE, last, 0, MPI_COMM_WORLD);
  }
  if (me != last) return;
  if (last != 0) MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  EXPECT_THAT(copy_of(cells, 4), Each(pes));
  EXPECT_EQ(*signal, 10U);
}

// PE 0 blocks in MPI without a quiet, each time.
TEST_P(ShmemOn, APutAfterAFenceOrBeforeAWaitIsSent) {
  int* const cells = symmetric<int>(4);
  const auto put = [&](int index) { shmem_int_p(cells + index, 1, pes - 1); };
  for (const int flag : {1, 3}) {
    if (me == 0) {
      put(flag - 1);
      if (flag == 1) shmem_fence();
      put(flag);
      if (flag == 3) shmem_int_wait_until(cells, SHMEM_CMP_GE, 0);
    }
    if (me == pes - 1) shmem_int_wait_until(cells + flag, SHMEM_CMP_EQ, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    shmem_barrier_all();
  }
  EXPECT_THAT(copy_of(cells, 4), Each(me == pes - 1 ? 1 : 0));
}

TEST_P(ShmemOn, PutsAndSignalsArriveWhileBothEndsSpinWithoutACall) {
  int level = 0;
  shmem_query_thread(&level);
  if (level != SHMEM_THREAD_MULTIPLE) GTEST_SKIP() << "there is no progress thread";
  auto* const cells = symmetric<std::uint64_t>(3);
  shmem_uint64_p(cells, 1, right);
  shmem_uint64_atomic_inc(cells + 1, right);
  shmem_putmem_signal(nullptr, nullptr, 0, cells + 2, 1, SHMEM_SIGNAL_ADD, right);
  for (std::uint64_t& cell : std::span{cells, 3}) {
    while (std::atomic_ref{cell}.load() == 0) std::this_thread::yield();
  }
  EXPECT_THAT(copy_of(cells, 3), Each(1));
}

// They are more than an origin keeps, or batches.
TEST_P(ShmemOn, MegabytesOfPutsAndSignalsNeedOneQuiet) {
  constexpr std::size_t pieces = 150;
  constexpr std::size_t bytes = 20'000;
  auto* const signal = symmetric<std::uint64_t>(1);
  char* const cells = symmetric<char>(2 * pieces * bytes);
  const std::vector<char> ones(bytes, 1);
  for (std::size_t i = 0; i < pieces; ++i)
    shmem_putmem_signal(cells + i * bytes, ones.data(), bytes, signal, 1, SHMEM_SIGNAL_ADD, right);
  for (std::size_t i = pieces; i < 2 * pieces; ++i) shmem_putmem(cells + i * bytes, ones.data(), bytes, right);
  shmem_barrier_all();
  EXPECT_EQ(*signal, pieces);
  EXPECT_EQ(std::count(cells, cells + 2 * pieces * bytes, 1), 2 * pieces * bytes);
}

// The second put is kept for a batch, and the first may need the spinning PE's progress.
TEST_P(ShmemOn, APeThatSpinsOnTheHeapServesOthers) {
  int* const cells = symmetric<int>(2);
  auto* const flag = static_cast<int*>(shmem_calloc(1, sizeof(int)));
  const auto spin = [&] {
    while (shmem_int_g(flag, me) == 0) {
    }
  };
  if (me != 0) spin();
  shmem_int_p(cells, 1, right);
  shmem_quiet();
  shmem_int_p(cells + 1, 2, right);
  shmem_int_p(flag, 1, right);
  spin();
  EXPECT_EQ(cells[0], 1);
  shmem_free(flag);
}

}  // namespace
}  // namespace mullion::test
