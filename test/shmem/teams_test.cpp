// Teams, contexts, and the collectives on teams and on active sets.
#include <complex>
#include <numeric>

#include "test/shmem/support.hpp"

namespace mullion::test {
namespace {

std::array<long, SHMEM_SYNC_SIZE> work{SHMEM_SYNC_VALUE};

// The world's numbers of a team's PEs. It destroys the team.
std::vector<int> take_pes(shmem_team_t team) {
  std::vector<int> pes(at(std::max(shmem_team_n_pes(team), 0)));
  for (int i = 0; i < std::ssize(pes); ++i) pes[at(i)] = shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD);
  if (team != SHMEM_TEAM_INVALID) {
    EXPECT_EQ(pes.at(at(shmem_team_my_pe(team))), shmem_my_pe());
    EXPECT_EQ(shmem_sync(team), 0);
  }
  shmem_team_destroy(team);
  return pes;
}

std::vector<int> progression(int start, int step, int end) {
  std::vector<int> numbers;
  for (int i = start; step > 0 ? i < end : i > end; i += step) numbers.push_back(i);
  return numbers;
}

TEST_F(Shmem, TheInvalidTeamAndContextAnswerAsSuch) {
  shmem_team_t team = SHMEM_TEAM_WORLD;
  shmem_ctx_t context = SHMEM_CTX_DEFAULT;
  shmem_team_config_t config{};
  EXPECT_EQ(shmem_team_my_pe(SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_n_pes(SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD), -1);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pes, SHMEM_TEAM_WORLD), -1);
  EXPECT_NE(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
  EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_INVALID, 0, 1, 1, nullptr, 0, &team), 0);
  EXPECT_EQ(team, SHMEM_TEAM_INVALID);
  EXPECT_NE(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &context), 0);
  EXPECT_EQ(context, SHMEM_CTX_INVALID);
  team = SHMEM_TEAM_WORLD;
  EXPECT_NE(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team), 0);
  EXPECT_EQ(team, SHMEM_TEAM_INVALID);
  shmem_team_destroy(SHMEM_TEAM_INVALID);
  shmem_ctx_fence(SHMEM_CTX_INVALID);
  shmem_ctx_destroy(SHMEM_CTX_INVALID);
}

TEST_F(Shmem, AStridedSplitTakesItsTripletOrFailsEverywhere) {
  shmem_team_t team = SHMEM_TEAM_INVALID;
  ASSERT_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (pes + 1) / 2, nullptr, 0, &team), 0);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 1, team), -1);
  EXPECT_EQ(take_pes(team), me % 2 == 0 ? progression(0, 2, pes) : std::vector<int>{});

  ASSERT_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, nullptr, 0, &team), 0);
  shmem_team_t nested = SHMEM_TEAM_INVALID;
  const shmem_team_config_t asked{3};
  ASSERT_EQ(shmem_team_split_strided(team, 0, 0, 1, &asked, SHMEM_TEAM_NUM_CONTEXTS, &nested), 0);
  shmem_team_config_t config{};
  shmem_team_get_config(nested, SHMEM_TEAM_NUM_CONTEXTS, &config);
  EXPECT_EQ(config.num_contexts, me == pes - 1 ? 3 : 0);
  EXPECT_EQ(take_pes(team), progression(pes - 1, -1, -1));
  EXPECT_EQ(take_pes(nested), me == pes - 1 ? std::vector{me} : std::vector<int>{});

  for (const auto& [start, stride, size] :
       {std::array{0, 1, pes + 1}, {-1, 1, 1}, {pes, 1, 1}, {0, 1, 0}, {0, -1, 2}, {0, INT32_MAX, 3}}) {
    team = SHMEM_TEAM_WORLD;
    EXPECT_NE(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, size, nullptr, 0, &team), 0);
    EXPECT_EQ(team, SHMEM_TEAM_INVALID);
  }
}

TEST_F(Shmem, ASplitInTwoDimensionsMayHaveAShortLastRow) {
  for (const int width : {1, 2, 3, pes + 1}) {
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    ASSERT_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, width, nullptr, 0, &row, nullptr, 0, &column), 0);
    EXPECT_EQ(take_pes(row), progression(me / width * width, 1, std::min(pes, (me / width + 1) * width)));
    EXPECT_EQ(take_pes(column), progression(me % width, width, pes));
  }
}

TEST_P(ShmemOn, AContextNumbersPesAsItsTeamDoes) {
  int* const cells = symmetric<int>(2);
  shmem_team_t reversed = SHMEM_TEAM_INVALID;
  shmem_team_t found = SHMEM_TEAM_INVALID;
  shmem_ctx_t context = SHMEM_CTX_INVALID;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, nullptr, 0, &reversed);
  ASSERT_EQ(shmem_team_create_ctx(reversed, SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE, &context), 0);
  EXPECT_EQ(shmem_ctx_get_team(context, &found), 0);
  EXPECT_EQ(found, reversed);
  EXPECT_EQ(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &found), 0);
  EXPECT_EQ(found, SHMEM_TEAM_WORLD);
  shmem_ctx_int_p(context, cells, me, me);
  shmem_ctx_int_atomic_inc(context, cells + 1, 0);
  shmem_ctx_destroy(context);
  shmem_team_sync(reversed);
  EXPECT_THAT(copy_of(cells, 2), ElementsAre(pes - 1 - me, me == pes - 1 ? pes : 0));
  shmem_team_destroy(reversed);
}

TEST_P(ShmemOn, ABroadcastWritesTheRootsCopyOnlyOnATeam) {
  for (const std::size_t count : {0U, 3U, 40'000U}) {
    long* const source = symmetric<long>(count, me + 1);
    long* const dest = symmetric<long>(2 * count);
    EXPECT_EQ(shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, count, pes - 1), 0);
    shmem_broadcast64(dest + count, source, count, 0, 0, 0, pes, work.data());
    EXPECT_EQ(std::count(dest, dest + count, pes), count);
    EXPECT_EQ(std::count(dest + count, dest + 2 * count, me == 0 ? 0 : 1), count);
    EXPECT_EQ(shmem_broadcastmem(SHMEM_TEAM_WORLD, source, source, count * sizeof(long), 0), 0);
    EXPECT_EQ(std::count(source, source + count, 1), count);
  }
}

TEST_P(ShmemOn, CollectsJoinTheBlocksInTheOrderOfThePes) {
  int* const source = symmetric<int>(at(pes) + 1, me);
  int* const dest = symmetric<int>(at(pes * pes) + 2, -1);
  std::vector<int> uneven;
  std::vector<int> even;
  for (int pe = 0; pe < pes; ++pe) uneven.insert(uneven.end(), at(pe), pe), even.insert(even.end(), 2, pe);
  uneven.push_back(-1);
  EXPECT_EQ(shmem_int_collect(SHMEM_TEAM_WORLD, dest, source, at(me)), 0);
  EXPECT_EQ(copy_of(dest, uneven.size()), uneven);
  shmem_barrier_all();
  shmem_fcollect32(dest, source, 2, 0, 0, pes, work.data());
  EXPECT_EQ(copy_of(dest, even.size()), even);
  shmem_barrier_all();
  EXPECT_EQ(shmem_fcollectmem(SHMEM_TEAM_WORLD, dest, dest + 2 * me, sizeof(int)), 0);
  EXPECT_EQ(copy_of(dest, at(pes)), progression(0, 1, pes));
}

TEST_P(ShmemOn, AnAlltoallSendsBlockJOfPeIToBlockIOfPeJ) {
  long* const source = symmetric<long>(at(6 * pes));
  long* const dense = symmetric<long>(at(2 * pes));
  long* const spread = symmetric<long>(at(4 * pes), -1);
  std::iota(source, source + 6 * pes, 100 * me);
  shmem_barrier_all();
  EXPECT_EQ(shmem_long_alltoall(SHMEM_TEAM_WORLD, dense, source, 2), 0);
  shmem_alltoalls64(spread, source, 2, 3, 2, 0, 0, pes, work.data());
  for (int pe = 0; pe < pes; ++pe) {
    EXPECT_THAT(copy_of(dense + 2 * pe, 2), ElementsAre(100 * pe + 2 * me, 100 * pe + 2 * me + 1));
    EXPECT_THAT(copy_of(spread + 4 * pe, 4), ElementsAre(100 * pe + 6 * me, -1, 100 * pe + 6 * me + 3, -1));
  }
}

TEST_F(Shmem, CollectivesOfNoElementsNeedNoBuffers) {
  EXPECT_EQ(shmem_broadcastmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0, 0), 0);
  EXPECT_EQ(shmem_collectmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_fcollectmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_alltoallmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 0), 0);
  EXPECT_EQ(shmem_alltoallsmem(SHMEM_TEAM_WORLD, nullptr, nullptr, 2, 2, 0), 0);
  EXPECT_EQ(shmem_int_max_reduce(SHMEM_TEAM_WORLD, nullptr, nullptr, 0), 0);
}

TEST_P(ShmemOn, ReductionsCombineEveryPesElements) {
  const auto check = [&]<class T>(int (*reduce)(shmem_team_t, T*, const T*, std::size_t), T own, T expected,
                                  std::size_t count = 3) {
    T* const source = symmetric<T>(count, own);
    T* const dest = symmetric<T>(count + 1);
    EXPECT_EQ(reduce(SHMEM_TEAM_WORLD, dest, source, count), 0);
    EXPECT_EQ(reduce(SHMEM_TEAM_WORLD, source, source, count), 0);
    EXPECT_EQ(std::count(dest, dest + count, expected), count);
    EXPECT_EQ(std::count(source, source + count, expected), count);
    EXPECT_TRUE(dest[count] == T{});
  };
  const unsigned all_bits = (1U << at(pes)) - 1;
  check(shmem_int_sum_reduce, me + 1, pes * (pes + 1) / 2, 50'000);
  check(shmem_double_prod_reduce, 2.0, 1.0 * (all_bits + 1));
  check(shmem_longdouble_min_reduce, -1.0L * me, 1.0L - pes);
  check(shmem_schar_min_reduce, static_cast<signed char>(1 - me), static_cast<signed char>(2 - pes));
  check(shmem_ulong_max_reduce, me == 0 ? ~0UL : 1UL, ~0UL);
  check(shmem_uint_or_reduce, 1U << at(me), all_bits);
  check(shmem_uint_and_reduce, ~(1U << at(me)), ~all_bits);
  check(shmem_size_xor_reduce, std::size_t{5}, pes % 2 == 0 ? std::size_t{0} : 5);
  const auto in_c = [](std::complex<double> number) { return std::bit_cast<mullion_shmem_complexd>(number); };
  std::complex<double> power{1};
  for (int pe = 0; pe < pes; ++pe) power *= std::complex{1.0, 1.0};
  check(shmem_complexd_prod_reduce, in_c({1, 1}), in_c(power));
}

// The even and the odd PEs work at once, each without the other.
TEST_P(ShmemOn, AnActiveSetNeedsOnlyItsOwnPes) {
  int* const cells = symmetric<int>(4 + at(pes), me);
  const int start = me % 2;
  const std::vector<int> set = progression(start, 2, pes);
  const auto size = static_cast<int>(set.size());
  shmem_int_p(cells + 1, -1, set[at((me / 2 + 1) % size)]);
  shmem_barrier(start, 1, size, work.data());
  EXPECT_EQ(cells[1], -1);
  shmem_sync(start, 1, size, work.data());
  shmem_int_sum_to_all(cells + 2, cells, 1, start, 1, size, cells + 1, work.data());
  EXPECT_EQ(cells[2], std::accumulate(set.begin(), set.end(), 0));
  shmem_broadcast32(cells + 3, cells, 1, size - 1, start, 1, size, work.data());
  EXPECT_EQ(cells[3], set.back());
  shmem_collect32(cells + 4, cells, 1, start, 1, size, work.data());
  EXPECT_EQ(copy_of(cells + 4, set.size()), set);
  EXPECT_THAT(work, Each(SHMEM_SYNC_VALUE));
}

}  // namespace
}  // namespace mullion::test
