#include <array>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <thread>

#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using testing::Each;

class SeveralThreads : public OnAnyMemory {
 protected:
  void SetUp() override {
    if (!has_threads()) GTEST_SKIP() << "needs --threads";
  }
};
INSTANTIATE_TEST_SUITE_P(Regions, SeveralThreads, any_memory, name_of_memory);

TEST_P(SeveralThreads, ShareARegionAHeapAndALockWithExactResults) {
  constexpr int thread_count = 3;
  constexpr int rounds = 40;
  const Spread<std::int64_t> counts{GetParam(), 4};
  const Lock lock{world()};
  const Remote<std::int64_t>& first = counts[0];
  const auto work = [&] {
    for (int round = 0; round < rounds; ++round) {
      first.apply(0, Op::sum, 1);
      first.apply(1, Op::sum, 1, detached);
      Request request = first.apply(2, Op::sum, 1, nonblocking);
      const OneSidedRegion<int> own{world(), 1 + round};
      Remote<int>{world(), own.key()}.apply(round, Op::sum, 1);
      EXPECT_EQ(own.local().back(), 1);
      const std::lock_guard guard{lock};
      first.put(3, first.get(3) + 1);
    }
  };
  std::array<std::thread, thread_count> threads;
  for (std::thread& thread : threads) thread = std::thread{work};
  for (std::thread& thread : threads) thread.join();
  world().quiet();
  barrier(world());
  EXPECT_THAT(first.get(0, 4), Each(thread_count * rounds * world().size()));
  barrier(world());
}

TEST(OneThread, IsAllThatMayCallUnlessTheProgramAskedMpiForMore) {
  if (has_threads()) GTEST_SKIP() << "needs a run without --threads";
  const Spread<int> words{Memory::shared, 1};
  std::thread{[&] {
    const auto refuses = [](const std::function<void()>& call) {
      expect_error(ErrorCode::unsupported, "MPI_THREAD_MULTIPLE", call);
    };
    const Remote<int>& own = words[world().rank()];
    refuses([&] { words[right()].put(0, 1); });
    refuses([&] { return own.get(0); });
    refuses([&] { own.apply(0, Op::sum, 1); });
    refuses([&] { words->wait_until(0, Compare::equal, 0); });
    refuses([&] { barrier(world()); });
    refuses([&] { send(world(), words->local(), right()); });
    refuses([&] { OneSidedRegion<int>(world(), 1); });
    refuses([&] { Team{MPI_COMM_SELF}; });
    EXPECT_EQ(own.direct(), words->local().data());
  }}.join();
  barrier(world());
  EXPECT_EQ(words->local()[0], 0);
}

// Spins on plain memory, and so gives neither Mullion nor MPI a turn.
void compute_until(int& word, int value) {
  while (std::atomic_ref{word}.load() != value) std::this_thread::yield();
}

TEST(ProgressThread, ServesARankThatOnlyComputesAndAdvancesItsPendingWork) {
  if (!has_threads()) {
    return expect_error(ErrorCode::unsupported, "MPI_THREAD_MULTIPLE",
                        [] { Team(MPI_COMM_WORLD, {.progress_thread = true}); });
  }
  const Team team{MPI_COMM_WORLD, {.transport = Transport::rma, .progress_thread = true}};
  const SharedRegion<int> words{team, 2};
  if (team.rank() == 0) {
    for (int rank = 0; rank < team.size(); ++rank) words.on(rank).fetch(0, Op::sum, 1);
  }
  compute_until(words.local()[0], 1);

  words.on(right()).put(1, 1, detached);
  team.fence();
  words.on(right()).apply(1, Op::sum, 1, detached);
  compute_until(words.local()[1], 2);

  std::vector<int> data(300000, 1);
  allreduce(team, inplace(data), Op::sum, detached);
  compute_until(data.back(), team.size());
  team.quiet();
  EXPECT_EQ(std::ranges::count(data, team.size()), std::ssize(data));
}

TEST(ProgressThread, EndsWhenStoppedAndTheNextTeamStartsItAgain) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  const auto threads = [] { return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"}); };
  for (int round = 0; round < 2; ++round) {
    const Team team{MPI_COMM_WORLD, {.progress_thread = true}};
    int sum = 1;
    allreduce(team, inplace(std::span{&sum, 1}), Op::sum, detached);
    compute_until(sum, team.size());
    team.quiet();

    const auto before = threads();
    stop_progress_thread();
    stop_progress_thread();
    while (threads() == before) std::this_thread::yield();  // Linux lists a thread for a moment after it is joined.
    EXPECT_EQ(threads(), before - 1);
    EXPECT_EQ(allreduce(team, 1, Op::sum), team.size());
  }
}

}  // namespace
}  // namespace mullion::test
