#include <string>

#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;
using std::to_string;

// The last rank is the odd one out. Each test breaks a team of its own.
class Failures : public testing::Test {
 protected:
  void SetUp() override {
    if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
    team = Team{MPI_COMM_WORLD};
  }

  // A rank that only sends may learn of the mistake in the next call.
  void expect_mismatch(const std::string& one, const std::string& other, const std::function<void()>& call) {
    expect_error(ErrorCode::mismatch, one + ".*" + other + "|" + other + ".*" + one, [&] {
      call();
      barrier(team);
    });
    expect_error(ErrorCode::mismatch, one, [&] { barrier(team); });
  }

  Team team;
  const int last = world().size() - 1;
  const bool is_odd = world().rank() == last;
  const std::string odd_rank = "rank " + to_string(last);
};

TEST_F(Failures, AnotherCountIsNamedAndNothingIsWrittenOutsideABuffer) {
  for (const std::size_t count : {4U, 1000U, 200000U}) {
    team = Team{MPI_COMM_WORLD};
    barrier(team);
    std::vector<float> data(count + 100, 1.0F);
    expect_mismatch(odd_rank + " passed " + to_string(count) + " float32",
                    "passed " + to_string(count + 24) + " float32",
                    [&] { allreduce(team, inplace(std::span{data}.first(is_odd ? count : count + 24)), Op::sum); });
    expect_error(ErrorCode::mismatch, "^allreduce #2: ", [&] { team.check(); });
    EXPECT_THAT(std::span{data}.subspan(is_odd ? count : count + 24), testing::Each(1.0F));
  }
}

TEST_F(Failures, CountsSoDifferentThatTheAlgorithmsDifferAreNamed) {
  std::vector<int> data(is_odd ? 1 : 500000);
  expect_mismatch("passed 1 int32", "passed 500000 int32", [&] { allreduce(team, inplace(data), Op::sum); });
}

TEST_F(Failures, AnotherTypeIsNamed) {
  expect_mismatch("1 float32", "1 int32",
                  [&] { is_odd ? void(allreduce(team, 1.0F, Op::sum)) : void(allreduce(team, 1, Op::sum)); });
}

TEST_F(Failures, AnotherOperatorIsNamed) {
  expect_mismatch("with max", "with sum", [&] { return allreduce(team, 1, is_odd ? Op{Op::max} : Op{Op::sum}); });
}

TEST_F(Failures, TwoRanksThatBothSendAsRootAreNamed) {
  int value = 0;
  expect_mismatch("root " + to_string(last), "root 0", [&] { broadcast(team, value, is_odd ? last : 0); });
}

TEST_F(Failures, AMistakeInWhichAllOnlySentIsNamedByALaterCall) {
  const Team pair = team.split(world().rank() < 2 ? 0 : -1);
  if (!pair) return;
  // A root on the rma channel waits for its receiver, and so finds the mistake at once.
  expect_error(ErrorCode::mismatch, "^gather #2: .*root 0.*root 1|^gather #2: .*root 1.*root 0", [&] {
    std::array<int, 1> value{};
    barrier(pair);
    gather(pair, inplace(value), 1 - pair.rank());
    for (int call = 0; call < 3; ++call) broadcast(pair, value, pair.rank());
    barrier(pair);
  });
}

TEST_F(Failures, RanksThatAllWaitForAnotherRootAreNamed) {
  int value = 0;
  expect_mismatch("root " + to_string(last), "root 0", [&] { broadcast(team, value, is_odd ? 0 : last); });
}

TEST_F(Failures, AnotherCollectiveIsNamed) {
  expect_mismatch(odd_rank + " called barrier", "called allreduce",
                  [&] { is_odd ? barrier(team) : void(allreduce(team, 1, Op::sum)); });
}

TEST_F(Failures, AnAllocationThatMeetsACollectiveIsNamed) {
  expect_mismatch("SharedRegion", "barrier", [&] { is_odd ? void(SharedRegion<int>(team, 1)) : barrier(team); });
}

TEST_F(Failures, OneRanksBadArgumentsLeaveNobodyHanging) {
  std::vector<int> input(4);
  std::vector<int> output(is_odd ? 3 : 4);
  expect_error(is_odd ? ErrorCode::invalid_argument : ErrorCode::mismatch,
               is_odd ? "the output 3" : odd_rank + ".*bad arguments",
               [&] { allreduce(team, input, output, Op::sum); });
  meet();
}

TEST_F(Failures, AnAbortEndsEveryWaitWithItsReasonAndSparesOtherTeams) {
  barrier(team);
  if (is_odd) team.abort("the mesh is tangled");
  expect_error(ErrorCode::aborted, odd_rank + " aborted the team: the mesh is tangled", [&] { barrier(team); });
  expect_error(ErrorCode::aborted, "tangled", [&] { team.check(); });
  EXPECT_EQ(allreduce(world(), 1, Op::sum), world().size());
}

TEST_F(Failures, ARankThatThrowsPastItsTeamAndRegionFailsOnlyLaterCalls) {
  const auto work = [&](const Team own) {  // NOLINT(performance-unnecessary-value-param): it is the last handle
    const SharedRegion<int> region{own, 10};
    EXPECT_EQ(allreduce(own, 1, Op::sum), last + 1);
    if (is_odd) throw std::domain_error{"of the program's own"};
    expect_error(ErrorCode::aborted, odd_rank + " left the team after call #2", [&] { barrier(own); });
  };
  try {
    work(std::move(team));
  } catch (const std::domain_error&) {
    EXPECT_TRUE(is_odd);
  }
  meet();
}

TEST_F(Failures, ARankThatNeverArrivesTimesTheOthersOut) {
  team = Team{MPI_COMM_WORLD, {.timeout = 2s}};
  // Beyond a node, a rank can name only the peer that it waits for.
  const bool can_know = world().size() == 2;
  if (!is_odd) {
    expect_error(ErrorCode::timeout, "barrier #1: rank . waited 2s .* for " + (can_know ? odd_rank : "rank "),
                 [&] { barrier(team); });
  }
  meet();
}

}  // namespace
}  // namespace mullion::test
