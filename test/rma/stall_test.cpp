#include <unistd.h>

#include <csignal>
#include <string>
#include <thread>

#include "rma/team/team_state.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;

// The last rank is late.
class Stalls : public testing::Test {
 protected:
  void SetUp() override {
    if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
    process = broadcast_from_last(getpid());
  }

  [[nodiscard]] int broadcast_from_last(int value) const {
    broadcast(world(), value, last);
    return value;
  }

  // What the others can know of it: more if one of them shares its memory.
  [[nodiscard]] std::string verdict(const Team& team) const {
    const detail::TeamState& state = detail::TeamAccess::state_of(team);
    const bool is_alone = state.context.shape.node_ranks(last).size() == 1;
    const bool is_seen = !is_alone && state.context.transport() == Transport::automatic;
    return late_rank + (is_seen    ? ", which has not arrived"
                        : is_alone ? " on node [^ ]+, which is not answering"
                                   : ", which is not answering");
  }

  // All ranks' output while `wait` runs. The late rank comes once some rank has had time to speak.
  std::string output_of(const std::function<void()>& wait) const {
    meet();
    testing::internal::CaptureStderr();
    if (is_late) std::this_thread::sleep_for(1200ms);
    wait();
    std::array<char, 2000> own{};
    testing::internal::GetCapturedStderr().copy(own.data(), own.size() - 1);
    std::vector<decltype(own)> all(static_cast<std::size_t>(world().size()));
    allgather(world(), std::span{&own, 1}, all);
    std::string output;
    for (const auto& part : all) output += part.data();
    return output;
  }

  static void expect_few_lines(const std::string& output, const std::string& pattern) {
    EXPECT_THAT(output, testing::ContainsRegex("^mullion: " + pattern));
    EXPECT_LE(std::ranges::count(output, '\n'), world().size() == 2 ? 1 : 2) << output;
  }

  const int last = world().size() - 1;
  const bool is_late = world().rank() == last;
  const std::string late_rank = "rank " + std::to_string(last);
  int process = 0;
};

TEST_F(Stalls, ATimeoutNamesTheRankThatNeverArrivedOnEveryRank) {
  const Team team{MPI_COMM_WORLD, {.timeout = 500ms, .tune = "allreduce:@ring"}};
  std::vector<int> data(1000);
  if (!is_late) {
    expect_error(ErrorCode::timeout,
                 "^allreduce #1: rank [0-9]+ waited 500ms .MULLION_TIMEOUT. for " + verdict(team) +
                     ". This is team .MPI_COMM_WORLD. of [0-9]+ ranks, and " + late_rank + " is process " +
                     std::to_string(process) + " on ",
                 [&] { allreduce(team, inplace(data), Op::sum); });
  }
  meet();
}

TEST_F(Stalls, RanksThatWaitInAnEarlierCallAreNotBlamed) {
  const Team team{MPI_COMM_WORLD, {.timeout = 500ms}};
  if (!is_late) {
    expect_error(ErrorCode::timeout, "MULLION_TIMEOUT. for " + verdict(team) + ". This", [&] {
      fanin(team, last - 1);
      barrier(team);
    });
  }
  meet();
}

TEST_F(Stalls, AWarningComesOnceFromFewRanksAndTheCallGoesOn) {
  const Team team{MPI_COMM_WORLD, {.stall_warning = 200ms}};
  for (const char* const call : {"1", "2"}) {
    expect_few_lines(output_of([&] { EXPECT_EQ(allreduce(team, 1, Op::sum), team.size()); }),
                     std::string{"allreduce #"} + call + ": rank [0-9]+ has waited 200ms .MULLION_STALL_WARNING. for " +
                         verdict(team));
  }
}

TEST_F(Stalls, AReceiveWarnsToo) {
  const Team team{MPI_COMM_WORLD, {.stall_warning = 200ms}};
  std::array<int, 1> word{};
  const std::string output = output_of([&] {
    if (!is_late) return receive(team, word, last);
    for (int rank = 0; rank < last; ++rank) send(team, word, rank);
  });
  expect_few_lines(output, "rank [0-9]+ has waited 200ms .* to receive from " + late_rank);
}

TEST_F(Stalls, AWaitForASignalWarnsToo) {
  const Team team{MPI_COMM_WORLD, {.stall_warning = 200ms}};
  const SharedRegion<int> flag{team, 1};
  const std::string output =
      output_of([&] { is_late ? flag.on_all().store(0, 1) : void(flag.wait_until(0, Compare::equal, 1)); });
  expect_few_lines(output, "rank [0-9]+ has waited 200ms .* for a signal or a lock");
}

TEST_F(Stalls, WaitAnyTimesOut) {
  for (const bool is_collective : {true, false}) {
    const Team team{MPI_COMM_WORLD, {.timeout = 200ms}};
    std::array<int, 1> word{};
    if (!is_late) {
      std::array requests{is_collective ? barrier(team, nonblocking) : receive(team, word, last, nonblocking)};
      expect_error(ErrorCode::timeout, late_rank, [&] { wait_any(requests); });
    }
    meet();
  }
}

TEST_F(Stalls, ARankThatComesAfterTheTimeoutIsNotLeftInsideMpi) {
  const Team team{MPI_COMM_WORLD, {.timeout = 200ms}};
  if (is_late) meet();
  expect_error(ErrorCode::timeout, "split #1", [&] { static_cast<void>(team.split(0)); });
  if (!is_late) meet();
}

// test/kill_test runs these two.

TEST(Deaths, AreNoticedOnTheNodeAndNamed) {
  const Team team{MPI_COMM_WORLD};
  barrier(team);
  if (team.rank() == 1) std::raise(SIGKILL);
  expect_error(ErrorCode::aborted, "^rank 1 has died, as rank . found; it was process [0-9]+ on ",
               [&] { barrier(team); });
  if (!HasFailure()) std::puts("the death was noticed");
  std::fflush(stdout);
  _exit(0);  // MPI_Finalize may wait for the dead
}

TEST(Deaths, ComeAtAnyMoment) {
  const char* const delay = std::getenv("KILL_AFTER_MICROSECONDS");
  ASSERT_NE(delay, nullptr);
  if (world().rank() == std::atoi(delay) % world().size()) {
    std::thread{[delay] {
      std::this_thread::sleep_for(std::chrono::microseconds{std::atoi(delay)});
      std::puts("killing");
      std::fflush(stdout);
      std::raise(SIGKILL);
    }}.detach();
  }
  for (;;) {
    const Team team{MPI_COMM_WORLD};
    const SharedRegion<int> shared{team, 100000};
    const OneSidedRegion<int> own{team, 1000};
    allreduce(team, inplace(shared), Op::sum);
    sendrecv(team, shared.local().first(1000), (team.rank() + 1) % team.size(), own,
             (team.rank() + team.size() - 1) % team.size());
  }
}

}  // namespace
}  // namespace mullion::test
