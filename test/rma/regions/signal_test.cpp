#include <array>
#include <limits>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

using Signals = OnAnyMemory;
INSTANTIATE_TEST_SUITE_P(Regions, Signals, any_memory, name_of_memory);

// The flags are always symmetric, so that data and flag also go different ways. They start just below their wrap.
TEST_P(Signals, ComeAfterTheirDataWithNoQuiet) {
  constexpr std::size_t count = 20000;
  const Spread<std::uint64_t> data{GetParam(), 2 * count};
  const SharedRegion<std::uint64_t> flags{world(), 2};
  std::uint64_t step = flags.local()[0] = flags.local()[1] = std::numeric_limits<std::uint64_t>::max() - 5;
  barrier(world());
  std::vector<std::uint64_t> values;
  for (int round = 0; round < 12; ++round) {
    values.assign(count, ++step);
    const std::size_t half = step % 2;
    const Remote<std::uint64_t> theirs = flags.on(right());
    Request request;
    if (round % 3 == 0) data[right()].put_signal(half * count, values, theirs, half, Signal::add, 2 - (round == 0));
    if (round % 3 == 1)
      request = data[right()].put_signal(half * count, values, theirs, half, Signal::set, step, nonblocking);
    if (round % 3 == 2) data[right()].put_signal(half * count, values, theirs, half, Signal::set, step, detached);
    EXPECT_EQ(flags.wait_until(half, Compare::equal, step), step);
    EXPECT_THAT(data->local().subspan(half * count, count), Each(step));
    world().quiet();
    barrier(world());
  }
}

TEST(Regions, AnAlltoallByPutSignalWithOneSlowRankKeepsItsRoundsApart) {
  const auto ranks = static_cast<std::size_t>(world().size());
  const auto rank = static_cast<std::size_t>(world().rank());
  const SharedRegion<std::uint64_t> data{world(), 2 * ranks};
  const SharedRegion<std::uint64_t> arrived{world(), 2};
  for (std::uint64_t round = 0; round < 1000; ++round) {
    const std::size_t half = round % 2;
    for (int peer = 0; peer < world().size(); ++peer) {
      data.on(peer).put_signal(half * ranks + rank, round, arrived.on(peer), half, Signal::add, 1, detached);
    }
    arrived.wait_until(half, Compare::greater_equal, (round / 2 + 1) * ranks);
    if (rank == 0 && round % 50 == 0) std::this_thread::sleep_for(1ms);
    ASSERT_THAT(data.local().subspan(half * ranks, ranks), Each(round));
  }
}

TEST(Regions, PollingAnAtomicThroughMpiAdvancesADetachedSignal) {
  const Spread<std::uint64_t> words{Memory::exposed, 2};
  words[right()].put_signal(0, 7, words[right()], 1, Signal::set, 1, detached);
  while (words[world().rank()].load(1) == 0 || words[right()].load(1) == 0) std::this_thread::yield();
  EXPECT_EQ(words->local()[0], 7U);
}

TEST(Regions, ALoopOverTestLearnsWhoThrew) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  try {
    const SharedRegion<int> flag{Team{MPI_COMM_WORLD}, 1};
    if (world().rank() == 0) throw std::domain_error{""};
    while (!flag.test(0, Compare::equal, 1)) std::this_thread::yield();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("an exception took rank 0"));
  } catch (const std::domain_error&) {
  }
  meet();
}

TEST(Regions, EachComparisonHoldsWhereItShould) {
  const SharedRegion<std::int16_t> region{world(), 3};
  std::ranges::copy(std::array{-1, 0, 1}, region.local().begin());
  const auto holds = [&](Compare compare) {
    std::string found;
    for (int i = 0; i < 3; ++i) found += region.test(i, compare, 0) ? 'y' : 'n';
    return found;
  };
  EXPECT_EQ(holds(Compare::equal), "nyn");
  EXPECT_EQ(holds(Compare::not_equal), "yny");
  EXPECT_EQ(holds(Compare::greater), "nny");
  EXPECT_EQ(holds(Compare::greater_equal), "nyy");
  EXPECT_EQ(holds(Compare::less), "ynn");
  EXPECT_EQ(holds(Compare::less_equal), "yyn");
  EXPECT_EQ(region.test_any(std::array{0, 2}, Compare::greater, 0), 2U);
  EXPECT_EQ(region.test_any(std::array{0, 1}, Compare::greater, 0), std::nullopt);
  EXPECT_TRUE(region.test_all(std::array{1U, 2U}, Compare::greater, -1));
  EXPECT_FALSE(region.test_all(std::array{1, 0}, Compare::greater, -1));
  EXPECT_EQ(region.test_any({0, std::size_t{2}}, Compare::greater, 0), 2U);
  EXPECT_FALSE(region.test_all({1, 0}, Compare::greater, -1));
  EXPECT_EQ(region.wait_until_any({0, 2}, Compare::greater, 0), 2U);
  region.wait_until_all({1, 2}, Compare::greater, -1);
}

TEST_P(Signals, AWaitEndsWhenAnyOrAllOfItsElementsAreSet) {
  const Spread<double> flags{GetParam(), 6};
  const std::vector<short> odd{1, 3, 5};
  flags[right()].store(3, 0.5);
  EXPECT_EQ(flags->wait_until_any(odd, Compare::greater, 0), 3U);
  barrier(world());
  flags[right()].apply(odd, Op::sum, 1, detached);
  flags->wait_until_all(odd, Compare::greater_equal, 1);
  flags[right()].store(0, -1, detached);
  while (!flags->test(0, Compare::less, 0)) std::this_thread::yield();
  EXPECT_THAT(flags->local(), testing::ElementsAre(-1, 1, 0, 1.5, 0, 1));
  world().quiet();
  barrier(world());
}

TEST(Regions, ABadFlagOrIndexIsAnErrorThatWritesNothing) {
  const SharedRegion<std::uint64_t> words{world(), 2};
  const SharedRegion<std::uint64_t> strangers{Team{MPI_COMM_WORLD}, 2};
  const Remote<std::uint64_t> next = words.on(right());
  expect_error(ErrorCode::out_of_range, "flag of put_signal .* offset 2 ",
               [&] { next.put_signal(0, 1, next, 2, Signal::set, 1); });
  expect_error(ErrorCode::out_of_range, "^put_signal .* offset 2 ",
               [&] { next.put_signal(2, 1, next, 0, Signal::set, 1); });
  expect_error(ErrorCode::invalid_argument, "one rank of one team",
               [&] { next.put_signal(0, 1, strangers.on(right()), 0, Signal::set, 1); });
  expect_error(ErrorCode::out_of_range, "offset -1 ", [&] { words.wait_until(-1, Compare::equal, 0); });
  expect_error(ErrorCode::out_of_range, "offset 2 ", [&] {
    words.wait_until_all(std::array{0, 2}, Compare::equal, 0);
  });
  expect_error(ErrorCode::invalid_argument, "empty",
               [&] { words.wait_until_any(std::span<int>{}, Compare::equal, 0); });
  barrier(world());
  EXPECT_THAT(words.local(), Each(0));
}

// Rank 0 waits for a signal that never comes.
TEST(Regions, AWaitForASignalThatCannotComeIsAnError) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  const auto wait_while = [](ErrorCode code, const char* pattern, const Settings& settings, auto the_others) {
    try {
      const Team team{MPI_COMM_WORLD, settings};
      const SharedRegion<int> flag{team, 1};
      team.rank() == 0 ? expect_error(code, pattern, [&] { flag.wait_until(0, Compare::equal, 1); }) : the_others(team);
      if (settings.timeout) meet();
    } catch (const std::domain_error&) {
    }
    meet();
  };
  wait_while(ErrorCode::aborted, "aborted the team: no luck", {}, [](const Team& team) { team.abort("no luck"); });
  wait_while(ErrorCode::aborted, "an exception took rank", {}, [](const Team&) { throw std::domain_error{""}; });
  wait_while(ErrorCode::aborted, "all other ranks have left", {}, [](const Team&) {});
  wait_while(ErrorCode::timeout, "rank 0 waited 1s .* for a signal", {.timeout = 1s}, [](const Team&) {});
}

TEST(Regions, ALockKeepsOthersOutAndCompletesItsHoldersPuts) {
  const int home = world().size() - 1;
  const Lock lock{world(), home};
  const SharedRegion<int> count{world(), 1};
  for (int round = 0; round < 30; ++round) {
    std::unique_lock guard{lock, std::defer_lock};
    if (round % 3 != 0 || !guard.try_lock()) guard.lock();
    count.on(0).put(0, count.on(0).get(0) + 1, detached);
  }
  barrier(world());
  EXPECT_EQ(count.on(0).get(0), 30 * world().size());

  if (world().rank() == 0) lock.lock();
  barrier(world());
  EXPECT_FALSE(lock.try_lock());
  if (world().rank() == 0) expect_error(ErrorCode::invalid_argument, "holds the lock already", [&] { lock.lock(); });
  barrier(world());
  world().rank() == 0 ? lock.unlock()
                      : expect_error(ErrorCode::invalid_argument, "does not hold", [&] { lock.unlock(); });
  expect_error(ErrorCode::out_of_range, "rank -1, ", [] { Lock(world(), -1); });
}

TEST(Regions, AReadWriteLockAdmitsAllReadersOrOneWriter) {
  const ReadWriteLock lock{world(), world().size() - 1};
  lock.lock_shared();
  barrier(world());
  EXPECT_FALSE(lock.try_lock());
  barrier(world());
  lock.unlock_shared();
  expect_error(ErrorCode::invalid_argument, "does not hold", [&] { lock.unlock_shared(); });

  const SharedRegion<int> pair{world(), 2};
  const Remote<int> home = pair.on(0);
  for (int round = 0; round < 20; ++round) {
    if (round % 2 == world().rank() % 2) {
      const std::lock_guard guard{lock};
      for (const int i : {0, 1}) home.put(i, home.get(i) + 1, detached);
    } else {
      const std::shared_lock guard{lock};
      const int first = home.get(0);
      EXPECT_EQ(home.get(1), first);
    }
  }
  barrier(world());
  EXPECT_EQ(home.get(1), 10 * world().size());

  if (world().rank() == 0) {
    EXPECT_TRUE(lock.try_lock());
  }
  barrier(world());
  EXPECT_FALSE(lock.try_lock_shared());
  barrier(world());
  if (world().rank() == 0) lock.unlock();
}

// Rank 0 asks again as soon as it lets go. An unfair lock would give it straight back.
TEST(Regions, ALockGoesToThoseWhoWaitBeforeItsLastHolder) {
  const Lock lock{world()};
  const SharedRegion<int> served{world(), 1};
  int passed_over = 0;
  for (auto pause = 10ms; pause < 3s;
       pause *= 4) {  // Nothing shows when the others have asked, so a slow run tries again.
    if (world().rank() == 0) lock.lock();
    served.local()[0] = 0;
    barrier(world());
    if (world().rank() == 0) {
      for (const auto end = std::chrono::steady_clock::now() + pause; std::chrono::steady_clock::now() < end;) {
        world().progress();
        std::this_thread::yield();
      }
      lock.unlock();
    }
    lock.lock();
    passed_over = world().size() - 1 - served.on(0).fetch(0, Op::sum, 1);
    lock.unlock();
    broadcast(world(), passed_over, 0);
    barrier(world());
    if (passed_over == 0) break;
  }
  EXPECT_EQ(passed_over, 0);
}

}  // namespace
}  // namespace mullion::test
