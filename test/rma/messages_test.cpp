#include <deque>
#include <numeric>

#include "test/support/property.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

int next_rank() { return (world().rank() + 1) % world().size(); }
int previous_rank() { return (world().rank() + world().size() - 1) % world().size(); }

std::vector<std::uint8_t> letter(int sender, int number, std::size_t bytes) {
  std::vector<std::uint8_t> all(bytes);
  for (std::size_t i = 0; i < bytes; ++i)
    all[i] = static_cast<std::uint8_t>(static_cast<int>(i % 251) + 7 * sender + number);
  return all;
}

// Enclosed, just not, in one packet, around the ring's end, and longer than all that may be under way.
TEST(Messages, OfEverySizeArriveAroundARing) {
  for (int number = 0; const std::size_t bytes : {0U, 1U, 40U, 41U, 5000U, 16385U, 262100U, 300U, 2500001U}) {
    std::vector<std::uint8_t> arrived(bytes);
    sendrecv(world(), letter(world().rank(), ++number, bytes), next_rank(), arrived, previous_rank());
    EXPECT_TRUE(arrived == letter(previous_rank(), number, bytes)) << bytes;
  }
}

TEST(Messages, MatchInOrderWhateverTheWayOfCallingAndBetweenCollectives) {
  const Team& team = world();
  check_property(4, Shrinking::off, [&] {
    std::deque<std::vector<std::uint8_t>> buffers;
    std::vector<std::pair<const std::vector<std::uint8_t>*, std::vector<std::uint8_t>>> expected;
    std::vector<Request> requests;
    for (int number = 0; number < 150; ++number) {
      const int from = draw(0, team.size() - 1);
      const int to = draw(0, team.size() - 1);
      const std::array ways{draw(0, 2), draw(0, 2)};
      const std::vector<std::uint8_t> bytes =
          letter(from, number, draw<std::size_t>(0, std::size_t{1} << draw(0U, 17U)));
      if (team.rank() == from) {
        const auto& input = buffers.emplace_back(bytes);
        if (ways[0] == 0) send(team, input, to, detached);
        if (ways[0] == 1) requests.push_back(send(team, input, to, nonblocking));
        if (ways[0] == 2) requests.push_back(send(team, input, to, persistent).start());
      }
      if (number % 50 == 0) barrier(team);
      if (team.rank() != to) continue;
      auto& output = buffers.emplace_back(bytes.size());
      expected.emplace_back(&output, bytes);
      if (ways[1] == 0) receive(team, output, from, detached);
      if (ways[1] == 1) requests.push_back(receive(team, output, from, nonblocking));
      if (ways[1] == 2) receive(team, output, from);
    }
    std::ranges::reverse(requests);
    wait_all(requests);
    team.quiet();
    for (const auto& [output, bytes] : expected) EXPECT_TRUE(*output == bytes);
  });
}

TEST(Messages, ASenderThatRunsFarAheadOverwritesNothing) {
  std::vector<int> values(500);
  std::iota(values.begin(), values.end(), 0);
  for (const int& value : values) send(world(), std::span{&value, 1}, next_rank(), detached);
  meet();
  for (const int expected : values) {
    int value = -1;
    receive(world(), value, previous_rank());
    ASSERT_EQ(value, expected);
  }
  world().quiet(next_rank());
}

TEST(Messages, APlanReadsAndWritesItsBuffersAfreshEachTime) {
  std::array<double, 1> input{};
  std::array<double, 1> output{};
  const Plan plan = sendrecv(world(), input, next_rank(), output, previous_rank(), persistent);
  for (int round = 1; round <= 3; ++round) {
    input[0] = round * 10 + world().rank();
    plan.start().wait();
    EXPECT_EQ(output[0], round * 10 + previous_rank());
  }
}

TEST(Messages, ARankMaySendToItselfBeforeItReceives) {
  std::vector<int> output(1000000);
  send(world(), std::vector<int>(output.size(), 5), world().rank());
  receive(world(), output, world().rank());
  EXPECT_THAT(output, Each(5));
}

TEST(Messages, OneThatWasSentArrivesAfterItsSenderHasLeftAndOneNeverReceivedHarmsNobody) {
  Team team{MPI_COMM_WORLD};
  send(team, team.rank(), next_rank());
  send(team, 0.5, next_rank());
  if (team.rank() == 0 && team.size() > 1) team = {};
  meet();
  int value = previous_rank();
  if (team) receive(team, value, previous_rank());
  EXPECT_EQ(value, previous_rank());
}

TEST(Messages, BadArgumentsAreRefusedAndLeaveTheTeamWhole) {
  std::array<int, 4> data{};
  expect_error(ErrorCode::out_of_range, "a send to rank -1", [&] { send(world(), data, -1); });
  expect_error(ErrorCode::out_of_range, "a receive from rank",
               [&] { sendrecv(world(), data, 0, std::array{0}, world().size()); });
  expect_error(ErrorCode::invalid_argument, "overlap", [&] { sendrecv(world(), data, 0, std::span{data}.last(1), 0); });
  expect_error(ErrorCode::invalid_argument, "null pointer", [&] { send(world(), Buffer{nullptr, 2, DType::int8}, 0); });
  expect_error(ErrorCode::invalid_argument, "const memory", [&] {
    receive(world(), Buffer{std::as_const(data).data(), 4, DType::int32}, 0);
  });
  EXPECT_NO_THROW(barrier(world()));
}

TEST(Messages, AnotherCountOrTypeIsNamedAndNothingIsWritten) {
  const auto expect_mismatch = [](auto output, const std::string& pattern) {
    const Team team{MPI_COMM_WORLD};
    const int last = team.size() - 1;
    expect_error(ErrorCode::mismatch,
                 "message #1 from rank 0 to rank [0-9]+: the send has 3 int32, the receive " + pattern, [&] {
                   if (team.rank() == 0) send(team, std::array{1, 2, 3}, last);
                   if (team.rank() == last) receive(team, output, 0);
                   barrier(team);
                 });
    EXPECT_THAT(output, Each(0));
    meet();
  };
  expect_mismatch(std::array<int, 2>{}, "2 int32");
  expect_mismatch(std::array<float, 3>{}, "3 float32");
}

TEST(Messages, AReceiveThatNothingWillMatchEndsInAnError) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  int value = 0;
  const int last = world().size() - 1;
  const Team hasty{MPI_COMM_WORLD, {.timeout = 1s}};
  Team team{MPI_COMM_WORLD};
  if (world().rank() == 0) {
    Request request = receive(team, value, last, nonblocking);
    expect_error(ErrorCode::timeout, "rank 0 waited to receive from rank [0-9]+ for 1s",
                 [&] { receive(hasty, value, last); });
    expect_error(ErrorCode::aborted, "receive from rank [0-9]+, which has left the team", [&] { request.wait(); });
  }
  team = {};
  meet();
}

TEST(Messages, AnExceptionPastAnUnfinishedReceiveBreaksTheTeamInsteadOfWaiting) {
  const Team team{MPI_COMM_WORLD};
  int value = 0;
  try {
    const Request request = team.rank() == 0 ? receive(team, value, team.size() - 1, nonblocking) : Request{};
    throw std::domain_error{""};
  } catch (const std::domain_error&) {
    expect_error(ErrorCode::aborted, "an exception on rank 0 abandoned a message from rank",
                 [&] { receive(team, value, 0); });
  }
  meet();
}

}  // namespace
}  // namespace mullion::test
