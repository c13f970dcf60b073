// Synchronisation, as sections 11.5 and 11.7 of MPI-3.1 define it.
#include <atomic>
#include <thread>

#include "test/bindings/windows/support.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

TEST_F(Windows, AFenceHoldsBackAPutUntilItsTargetHasCome) {
  const OwnWindow<int> window{1};
  for (int round = 0; round < 50; ++round) {
    const int word = 100 * round + rank;
    if (round == 3 && rank == 0) std::this_thread::sleep_for(5ms);
    window.own[0] = -1;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(&word, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    ASSERT_EQ(window.own[0], 100 * round + left);
  }
}

TEST_F(Windows, APostLetsItsOriginsInAndAWaitOutlastsThem) {
  const OwnWindow<int> window{2};
  const OwnGroup neighbours{left == right ? std::vector{left} : std::vector{left, right}};
  for (int round = 0; round < 50; ++round) {
    const int word = 100 * round + rank;
    if (round == 3 && rank == 0) std::this_thread::sleep_for(5ms);
    std::ranges::fill(window.own, -1);
    MPI_Win_post(neighbours, 0, window);
    MPI_Win_start(neighbours, 0, window);
    MPI_Put(&word, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    if (round % 5 != 0) MPI_Put(&word, 1, MPI_INT, left, 1, 1, MPI_INT, window);
    MPI_Win_complete(window);
    if (round % 2 == 0) MPI_Win_wait(window);
    for (int is_done = round % 2 == 0 ? 1 : 0; is_done == 0;) MPI_Win_test(window, &is_done);
    ASSERT_THAT(window.own, testing::ElementsAre(100 * round + left, round % 5 != 0 ? 100 * round + right : -1));
  }
}

TEST_F(Windows, AnEpochMayHaveNoRanksOrNoAccess) {
  const OwnWindow<int> window{1, 4};
  const OwnGroup origin{{left}};
  const OwnGroup target{{right}};
  for (int round = 0; round < 20; ++round) {
    EXPECT_EQ(MPI_Win_post(round % 2 == 0 ? MPI_GROUP_EMPTY : origin, 0, window), MPI_SUCCESS);
    EXPECT_EQ(MPI_Win_start(round % 2 == 0 ? MPI_GROUP_EMPTY : target, 0, window), MPI_SUCCESS);
    EXPECT_EQ(MPI_Win_complete(window), MPI_SUCCESS);
    EXPECT_EQ(MPI_Win_wait(window), MPI_SUCCESS);
  }
  EXPECT_THAT(window.own, Each(4));
}

// The odd ranks also look, under shared locks, whether the two counters ever differ.
TEST_F(Windows, AnExclusiveLockKeepsAllOthersOut) {
  constexpr int rounds = 200;
  const OwnWindow<int> window{2};
  for (int round = 0; round < rounds; ++round) {
    std::array<int, 2> counters{};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    for (int i = 0; i < 2; ++i) {
      int& counter = counters[detail::at(i)];
      MPI_Get(&counter, 1, MPI_INT, 0, i, 1, MPI_INT, window);
      MPI_Win_flush(0, window);
      ++counter;
      MPI_Put(&counter, 1, MPI_INT, 0, i, 1, MPI_INT, window);
    }
    MPI_Win_unlock(0, window);
    if (rank % 2 == 0) continue;
    round % 2 == 0 ? MPI_Win_lock_all(0, window) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Get(counters.data(), 2, MPI_INT, 0, 0, 2, MPI_INT, window);
    round % 2 == 0 ? MPI_Win_unlock_all(window) : MPI_Win_unlock(0, window);
    EXPECT_EQ(counters[0], counters[1]);
  }
  EXPECT_THAT(window.values(), Each(rank == 0 ? rounds * ranks : 0));
}

// Rank 0 holds a shared lock until rank 2 has had one too, while rank 1 waits for an exclusive one.
TEST_F(Windows, ASharedLockIsGrantedWhileOnlySharedOnesAreHeld) {
  if (ranks < 3 || !are_taken()) GTEST_SKIP() << "it needs three ranks and a window of the drop-in's";
  const OwnWindow<int> window{1};
  if (rank == 0) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) std::this_thread::sleep_for(10ms);
  if (rank == 1 || rank == 2) {
    MPI_Win_lock(rank == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
  }
  if (rank == 2) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Recv(nullptr, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Win_unlock(0, window);
  EXPECT_THAT(window.values(), Each(rank == 0 ? 1 : 0));
}

TEST_F(Windows, RanksThatPollUnderALockStarveNoWriter) {
  if (!are_taken()) GTEST_SKIP() << only_for_ours;
  for (const int type : {MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}) {
    const OwnWindow<int> window{1};
    for (int flag = rank == 0 ? 1 : 0, looks = 0; looks == 0 || flag == 0; ++looks) {
      MPI_Win_lock(rank == 0 ? MPI_LOCK_EXCLUSIVE : type, 0, 0, window);
      rank == 0 ? MPI_Put(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, window)
                : MPI_Get(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
      MPI_Win_unlock(0, window);
    }
    EXPECT_THAT(window.values(), Each(rank == 0 ? 1 : 0));
  }
}

TEST_F(Windows, APassiveTargetNeedNotCallMpi) {
  if (ranks == 1 || !are_taken()) GTEST_SKIP() << "it needs two ranks and a window of the drop-in's";
  const OwnWindow<int> window{2};
  for (int place = 0; place < 2 && rank == 1; ++place) {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Put(&rank, 1, MPI_INT, 0, place, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
  }
  if (rank != 0) return;
  while (std::atomic_ref{window.own[0]} == 0) std::this_thread::yield();
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  while (std::atomic_ref{window.own[1]} == 0) MPI_Win_sync(window);
  MPI_Win_unlock_all(window);
  EXPECT_THAT(window.own, Each(1));
}

// The message is MPI's own, and too long to go without its receiver's help.
TEST_F(Windows, ARankThatSpinsOnAWindowDrivesMpi) {
  if (ranks == 1) GTEST_SKIP() << "it needs two ranks";
  const OwnWindow<int> window{1};
  MPI_Comm unseen = MPI_COMM_NULL;
  PMPI_Comm_dup(MPI_COMM_WORLD, &unseen);
  std::vector<int> data(100'000, rank);
  MPI_Win_lock_all(0, window);
  if (rank == 1) {
    MPI_Ssend(data.data(), 100'000, MPI_INT, 0, 0, unseen);
    MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  } else if (rank == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(data.data(), 100'000, MPI_INT, 1, 0, unseen, &request);
    for (int flag = 0; flag == 0; MPI_Win_flush(0, window))
      MPI_Fetch_and_op(nullptr, &flag, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_THAT(data, Each(1));
  }
  MPI_Win_unlock_all(window);
  MPI_Comm_free(&unseen);
}

TEST_F(Windows, ThreadsLockAndAccumulateAtOnce) {
  if (!has_threads()) GTEST_SKIP() << "it needs --threads";
  constexpr int rounds = 2000;
  const OwnWindow<int> window{1};
  std::vector<std::jthread> threads;
  threads.reserve(detail::at(ranks));
  for (int target = 0; target < ranks; ++target) {
    threads.emplace_back([&window, target, one = 1] {
      for (int round = 0; round < rounds; ++round) {
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
        MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock(target, window);
      }
    });
  }
  threads.clear();
  EXPECT_THAT(window.values(), Each(rounds * ranks));
}

TEST_F(Windows, RefuseASynchronisationOutOfTurnAndStayUsable) {
  if (!are_taken()) GTEST_SKIP() << only_for_ours;
  const OwnWindow<int> window{1};
  testing::internal::CaptureStderr();
  for (const auto call : {MPI_Win_complete, MPI_Win_wait, MPI_Win_unlock_all})
    EXPECT_EQ(class_of(call(window)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(class_of(MPI_Win_unlock(0, window)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(class_of(MPI_Win_lock(-5, 0, 0, window)), MPI_ERR_LOCKTYPE);
  EXPECT_EQ(class_of(MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, window)), MPI_ERR_RANK);
  EXPECT_EQ(class_of(MPI_Win_fence(MPI_MODE_NOCHECK, window)), MPI_ERR_ASSERT);
  EXPECT_EQ(class_of(MPI_Win_attach(window, window.own.data(), 4)), MPI_ERR_RMA_FLAVOR);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  EXPECT_EQ(class_of(MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window)), MPI_ERR_RMA_SYNC);
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
  EXPECT_EQ(class_of(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(class_of(MPI_Win_lock_all(0, window)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(class_of(MPI_Win_fence(0, window)), MPI_ERR_RMA_SYNC);
  EXPECT_EQ(MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window), MPI_SUCCESS);
  EXPECT_EQ(MPI_Win_unlock(right, window), MPI_SUCCESS);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("there was no MPI_Win_start"));
  EXPECT_THAT(window.values(), Each(left));
}

}  // namespace
}  // namespace mullion::test
