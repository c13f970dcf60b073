#include <cmath>
#include <thread>

#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

// Whether a call is taken whose blocks have so many words.
bool is_taken(MPI_Comm comm, std::size_t count = 40'000) {
  return forwarded_by([&] { EXPECT_TRUE(gives_right_result(comm, {Collective::alltoall, count})); }) == 0;
}

// The tests of MULLION_REPORT count these calls.
TEST(Communicators, ANewOneIsServedAtOnce) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  const Comm comm{0, -rank_in()};
  EXPECT_TRUE(is_taken(comm, 3));
  EXPECT_EQ(is_taken(comm), takes_all_it_can() || !spans_nodes());
}

TEST(Communicators, OneFromEachConstructorIsServedFromItsFirstCall) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  const int ranks = ranks_in();
  const int yes = 1;
  const int next = (rank_in() + 1) % ranks;
  const int previous = (rank_in() + ranks - 1) % ranks;
  const std::vector<int> zeros(static_cast<std::size_t>(ranks));
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &everyone);
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Intercomm_create(Comm{rank_in() % 2}, 0, MPI_COMM_WORLD, 1 - rank_in() % 2, 0, &bridge);

  std::array<MPI_Comm, 10> made{};
  MPI_Comm_create(MPI_COMM_WORLD, everyone, made.data());
  MPI_Comm_create_group(MPI_COMM_WORLD, everyone, 5, &made[1]);
  MPI_Comm_dup_with_info(made[1], MPI_INFO_NULL, &made[2]);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &yes, 1, &made[3]);
  MPI_Cart_sub(made[3], &yes, &made[4]);
  MPI_Graph_create(MPI_COMM_WORLD, ranks, zeros.data(), zeros.data(), 0, &made[5]);
  // Open MPI 4 may hang in the next call if its parent has been used much.
  MPI_Dist_graph_create(made[2], 1, &previous, &yes, &next, &yes, MPI_INFO_NULL, 0, &made[6]);
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &yes, 1, &next, &yes, MPI_INFO_NULL, 0, &made[7]);
  MPI_Intercomm_merge(bridge, rank_in() % 2, &made[8]);
  MPI_Comm_split(made[8], 0, 0, &made[9]);
  for (MPI_Comm& comm : made) EXPECT_TRUE(is_taken(comm, 3)) << &comm - made.data();
  for (MPI_Comm& comm : made) MPI_Comm_free(&comm);
  MPI_Comm_free(&bridge);
  MPI_Group_free(&everyone);
}

TEST(Communicators, OneThatWasMadeByItsProfilingNameIsLeftToMpi) {
  std::array<MPI_Comm, 2> made{};
  PMPI_Comm_split(MPI_COMM_WORLD, 0, 0, made.data());
  PMPI_Comm_dup(MPI_COMM_WORLD, &made[1]);
  for (MPI_Comm& comm : made) EXPECT_FALSE(is_taken(comm, 3));
  for (MPI_Comm& comm : made) MPI_Comm_free(&comm);
}

// Team::from_ids makes its communicator in that way.
TEST(Communicators, OneThatOnlySomeRanksMakeByItsProfilingNameDisturbsNoOther) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  if (const int left_out = 0; rank_in() != left_out) {
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Group others = MPI_GROUP_NULL;
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    MPI_Group_excl(everyone, 1, &left_out, &others);
    PMPI_Comm_create_group(MPI_COMM_WORLD, others, 5, &part);
    int sum = 1;
    EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, part); }), 1);
    EXPECT_EQ(sum, ranks_in() - 1);
    MPI_Comm_free(&part);
    MPI_Group_free(&others);
    MPI_Group_free(&everyone);
  }
  EXPECT_TRUE(is_taken(Comm{}, 3));
}

TEST(Communicators, RanksMayStartAnIdupOfTheWorldBeforeAndAfterCallsOnAnother) {
  const Comm other;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  for (int call = 0; call < 120; ++call) MPI_Barrier(other);
  if (rank_in() != 0) MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_TRUE(gives_right_result(copy, {Collective::allreduce, 3}));
  MPI_Comm_free(&copy);
}

TEST(Communicators, ANewOneMayBeUsedWhileAnIdupOfItIsPending) {
  const Comm comm;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(comm, &copy, &request);
  MPI_Barrier(comm);
  float sum = 1;
  MPI_Scan(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, comm);
  EXPECT_EQ(sum, static_cast<float>(rank_in() + 1));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&copy);
}

// The standard does not promise that a broadcast returns before it is received, but every MPI lets a small one.
TEST(Communicators, ARootMayBroadcastOnTwoInTheOtherOrder) {
  const std::array<Comm, 2> comms;
  std::array<int, 2> words{};
  if (rank_in() == 0) words = {1, 100};
  for (const std::size_t turn : {0U, 1U}) {
    const std::size_t which = rank_in() == 0 ? turn : 1 - turn;
    MPI_Bcast(&words[which], 1, MPI_INT, 0, comms[which]);
  }
  EXPECT_EQ(words, (std::array{1, 100}));
}

TEST(Communicators, AFloatingPointSumHasTheSameBitsBeforeAndAfter) {
  const Comm comm;
  const auto sums = [&] {
    std::vector<double> values(900);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = std::ldexp(1.0 / static_cast<double>(i + 3), rank_in() * 5 % 7);
    for (double* next = values.data(); const int count : {10, 200, 690}) {
      double* const data = std::exchange(next, next + count);
      EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM, comm); }), 0);
      MPI_Reduce(rank_in() == 0 ? MPI_IN_PLACE : data, rank_in() == 0 ? data : nullptr, count, MPI_DOUBLE, MPI_SUM, 0,
                 comm);
    }
    return values;
  };
  const std::vector<double> early = sums();
  earn_a_team(comm);
  EXPECT_TRUE(sums() == early);
}

TEST(Communicators, ThoseWithTheSameRanksKeepTheirSumsApart) {
  const std::array<Comm, 3> comms{Comm{}, Comm{0, -rank_in()}, Comm{}};
  for (int call = 0; call < 90; ++call) {
    MPI_Comm comm = comms[static_cast<std::size_t>(call % 3)];
    std::vector<double> values(2500, rank_in(comm) == 0 ? call + rank_in() : 0);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 2500, MPI_DOUBLE, MPI_SUM, comm);
    EXPECT_EQ(values.back(), call + (call % 3 == 1 ? ranks_in() - 1 : 0));
  }
}

TEST(Communicators, AnUnsignedMaximumIsRightFromTheFirstCall) {
  const Comm comm;
  unsigned long value = rank_in() == 0 ? ~0UL : 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UNSIGNED_LONG, MPI_MAX, comm);
  EXPECT_EQ(value, ~0UL);
}

TEST(Communicators, WhatARefusedCallLeftBehindNeverReachesTheNextOne) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  {
    const Comm comm;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const Word stale = 1;
    std::vector<Word> all(2 * static_cast<std::size_t>(ranks_in()));
    const int status = MPI_Gather(&stale, 1, MPI_UINT32_T, all.data(), 2, MPI_UINT32_T, 0, comm);
    const bool has_heard =
        rank_in() > 0 && ranks_in() > 3 && status == MPI_ERR_NOT_SAME;  // while it waited to pass blocks on
    EXPECT_TRUE(has_heard || status == (rank_in() == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS)) << status;
  }
  EXPECT_TRUE(gives_right_result(Comm{}, {Collective::gather, 1}));
}

TEST(Communicators, SiblingsAndReusedHandlesAreKeptApart) {
  for (int colours = 1; colours <= 3; ++colours) {
    const Comm comm{rank_in() % colours, colours == 2 ? -rank_in() : 0};
    for (std::size_t call = 0; call < 27; ++call) {
      const int root = static_cast<int>(call) % ranks_in(comm);
      EXPECT_TRUE(gives_right_result(comm, {all_collectives[call % all_collectives.size()], call * call * 20, root}));
    }
  }
}

TEST(Communicators, AFreedOnesTeamNoLongerCountsTowardsTheCap) {
  if (ranks_in() != 2) GTEST_SKIP() << "needs two ranks: with more than cores, MPICH takes long to make communicators";
  for (int round = 0; round < 40; ++round) {
    const Comm comm;
    earn_a_team(comm);
    EXPECT_TRUE(is_taken(comm)) << round;
  }
}

TEST(Communicators, BeyondTheCapTheyAreStillRight) {
  if (ranks_in() != 2) GTEST_SKIP() << "needs two ranks: with more than cores, MPICH takes long to make communicators";
  const std::array<Comm, 24> comms;
  for (const Comm& comm : comms) earn_a_team(comm);
  EXPECT_TRUE(is_taken(comms.front()));
  EXPECT_TRUE(is_taken(comms.back()));
}

// MPICH has 2,048 contexts.
TEST(Communicators, TenThousandInTurnAnd2040AtOnceAreAllServed) {
  if (ranks_in() != 2) GTEST_SKIP() << "needs two ranks: with more than cores, MPICH takes long to make communicators";
  const auto use = [](MPI_Comm comm, std::size_t count) {
    std::vector<double> ones(count, 1);
    MPI_Allreduce(MPI_IN_PLACE, ones.data(), static_cast<int>(count), MPI_DOUBLE, MPI_SUM, comm);
    return ones.back() == 2;
  };
  for (std::size_t made = 0; made < 10000; ++made) ASSERT_TRUE(use(Comm{}, made % 50 == 0 ? 60000 : made % 600 + 1));
  const std::vector<Comm> held(2040);
  for (std::size_t i = 0; i < held.size(); ++i) ASSERT_TRUE(use(held[i], i % 20 == 0 ? 60000 : i + 1));
  for (const Comm& comm : held) ASSERT_TRUE(use(comm, 1));
}

TEST(Communicators, FreeingOneWaitsForNobody) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  int token = rank_in() == 0 ? 7 : 0;
  {
    const Comm comm;
    earn_a_team(comm);
    if (rank_in() == 1) MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank_in() == 0) MPI_Send(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  EXPECT_EQ(token, rank_in() <= 1 ? 7 : 0);
}

// Sums a 1 of every rank in the delete callback of an attribute.
class SumOnFree {
 public:
  SumOnFree() { MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, add_up, &key_, nullptr); }
  SumOnFree(const SumOnFree&) = delete;
  SumOnFree& operator=(const SumOnFree&) = delete;
  ~SumOnFree() { MPI_Comm_free_keyval(&key_); }

  void watch(MPI_Comm comm) { MPI_Comm_set_attr(comm, key_, &sum); }

  double sum = 1;

 private:
  static int add_up(MPI_Comm comm, int /*key*/, void* sum, void* /*extra*/) {
    return MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_DOUBLE, MPI_SUM, comm);
  }

  int key_ = MPI_KEYVAL_INVALID;
};

TEST(Communicators, ADeleteCallbackMayUseTheOneBeingFreedAndTheNextIsStillItsOwn) {
  enum class Use : std::uint8_t { never, before, after, earns_a_team };
  for (const Use use : {Use::never, Use::before, Use::after, Use::earns_a_team}) {
    SumOnFree callback;
    {
      const Comm comm;
      if (use == Use::before) MPI_Barrier(comm);
      callback.watch(comm);
      if (use == Use::after) MPI_Barrier(comm);
      if (use == Use::earns_a_team) earn_a_team(comm);
    }
    EXPECT_EQ(callback.sum, ranks_in());
    double one = 1;
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_DOUBLE, MPI_SUM, Comm{rank_in()});
    EXPECT_EQ(one, 1);
  }
}

// MPICH calls the callbacks only when the request completes, and not inside MPI_Comm_free.
TEST(Communicators, SoMayOneThatIsPutOffByAPendingRequest) {
  SumOnFree callback;
  std::array<MPI_Request, 2> requests{};
  std::array<int, 2> words{7, 0};
  {
    const Comm comm;
    callback.watch(comm);
    earn_a_team(comm);
    MPI_Irecv(&words[1], 1, MPI_INT, rank_in(), 0, comm, requests.data());
    MPI_Isend(words.data(), 1, MPI_INT, rank_in(), 0, comm, &requests[1]);
  }
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_EQ(callback.sum, ranks_in());
  double one = 1;
  MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_DOUBLE, MPI_SUM, Comm{rank_in()});
  EXPECT_EQ(one, 1);
}

TEST(Communicators, AnIntercommunicatorIsLeftToMpi) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  const int side = rank_in() % 2;
  const Comm half{side};
  MPI_Comm bridge = MPI_COMM_NULL;
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &bridge);
  const double one = 1;
  double others = 0;
  EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(&one, &others, 1, MPI_DOUBLE, MPI_SUM, bridge); }), 1);
  EXPECT_EQ(others, ranks_in() - ranks_in(half));
  MPI_Comm_free(&bridge);
}

// The tests of MULLION_REPORT count this call.
TEST(Communicators, OneOfASingleRankCopiesItsInput) {
  EXPECT_TRUE(gives_right_result(Comm{rank_in()}, {Collective::allgather, 3}));
}

TEST(Communicators, ThreadsMayEachUseTheirOwn) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  const std::array<Comm, 3> comms;
  std::vector<std::thread> threads;
  threads.reserve(comms.size());
  for (const Comm& comm : comms) {
    threads.emplace_back([&comm] {
      for (std::size_t call = 0; call < 200; ++call) {
        EXPECT_TRUE(gives_right_result(comm, {all_collectives[call % all_collectives.size()], call * 50}));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// MPICH copies MPI_COMM_SELF's attributes into a grid without dimensions, and so deletes the drop-in's before those. It
// takes attributes from a pool, and reading a deleted one crashes if that pool was empty.
TEST(DeleteCallbacks, MayAskForAnAttributeHoweverManyExist) {
  const auto ask = [](MPI_Comm comm, int /*key*/, void* /*value*/, void* unused_key) {
    void* value = nullptr;
    int is_set = 1;
    MPI_Comm_get_attr(comm, *static_cast<int*>(unused_key), static_cast<void*>(&value), &is_set);
    EXPECT_EQ(is_set, 0);
    return MPI_SUCCESS;
  };
  int unused_key = MPI_KEYVAL_INVALID;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &unused_key, nullptr);
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, ask, &key, &unused_key);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  std::vector<MPI_Comm> others(600);
  for (MPI_Comm& other : others) {
    MPI_Comm_split(MPI_COMM_SELF, 0, 0, &other);
    MPI_Comm point = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_SELF, 0, &key, &key, 0, &point);
    MPI_Comm_free(&point);
  }
  for (MPI_Comm& other : others) MPI_Comm_free(&other);
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
  MPI_Comm_free_keyval(&key);
  MPI_Comm_free_keyval(&unused_key);
}

}  // namespace
}  // namespace mullion::test
