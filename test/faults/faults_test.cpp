#include <deque>

#include "rma/team/guard.hpp"
#include "test/faults/scene.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;

struct SetUp {
  void play() {
    const Team team{MPI_COMM_WORLD, settings};
    const SharedRegion<int> region{team, 10};
    region.on(team.rank()).put(0, 1);
    expose(team, owned).close();
    const Lock lock{team};
    sum = allreduce(team, region.local()[0], Op::sum);
  }
  [[nodiscard]] bool is_right() const { return sum == world().size(); }
  static void end(bool /*failed*/) {}

  Settings settings{.timeout = 10s, .tune = "alltoall:@onesided"};
  std::array<int, 4> owned{};
  int sum = 0;
};

// The node's memory then comes from MPI.
struct SetUpWithoutSharedFiles : SetUp {
  RefusalOfSharedFiles refusal;
};

// A team ends with messages that nobody took.
struct Wreckage {
  void play() {
    team = {};
    sum = allreduce(Team{MPI_COMM_WORLD, patient}, 1, Op::sum);
  }
  [[nodiscard]] bool is_right() const { return sum == world().size(); }
  static void end(bool /*failed*/) {}

  Wreckage() { send(team, std::array{1}, (team.rank() + 1) % team.size()); }

  Team team{MPI_COMM_WORLD, {.transport = Transport::message, .timeout = 10s}};
  int sum = 0;
};

struct Subteams {
  void play() {
    barrier(team.split(0));
    sum = allreduce(Team::from_ids(ids, patient), 1, Op::sum);
  }
  [[nodiscard]] bool is_right() const { return sum == world().size(); }
  static void end(bool /*failed*/) {}

  Team team{MPI_COMM_WORLD, patient};
  std::vector<std::string> ids = all_ids();
  int sum = 0;
};

// The second split ends the first, which one rank may then fail to come to.
struct Splits : WithTeam {
  void play() {
    barrier(team.split(0));
    sum = allreduce(team.split(0), 1, Op::sum);
  }
  [[nodiscard]] bool is_right() const { return sum == world().size(); }

  Splits() : WithTeam{Team{MPI_COMM_WORLD, {.transport = Transport::message, .timeout = 10s}}} {}

  Team first = team.split(0);  // ends the last scene's team, whose MPI collectives must not fail on one rank alone
  int sum = 0;
};

// The other ranks have a receive to cancel.
struct Interruption : WithTeam {
  void play() {
    try {
      if (team.rank() == 0) team.abort();
      const SharedRegion<int> region{team, 1};
    } catch (const Error& error) {
      has_ended = error.code() != ErrorCode::timeout;
    }
  }
  [[nodiscard]] bool is_right() const { return has_ended; }

  bool has_ended = false;
};

struct Collectives : WithTeam {
  Collectives() {
    const int last = team.size() - 1;
    cases = {{Collective::allreduce, 2},    {Collective::allreduce, 20000},       {Collective::alltoall, 3000},
             {Collective::alltoallv, 3000}, {Collective::broadcast, 20000, last}, {Collective::allgather, 3000}};
    for (const Case& call : cases) models.emplace_back(call, team.rank(), team.size());
  }

  void play() {
    for (std::size_t i = 0; i < 4; ++i) call_api(team, cases[i], models[i]);
    Request request = call_api(team, cases[4], models[4], nonblocking);
    Plan plan = call_api(team, cases[5], models[5], persistent);
    plan.start().wait();
    request.wait();
    half = allreduce(team, 1.0, Op::scaled_sum(0.5));
  }

  [[nodiscard]] bool is_right() const {
    return half == team.size() * 0.5 &&
           std::ranges::all_of(models, [](const Model& model) { return static_cast<bool>(model.is_right()); });
  }

  std::vector<Case> cases;
  std::deque<Model> models;
  double half = 0;
};

struct Operations : WithTeam {
  void play() {
    Request sending = send(team, ones, right, nonblocking);
    receive(team, received, left);
    sending.wait();

    const OneSidedRegion<int> own{team, 1};
    const Remote<int> opened{team, own.key()};
    const Remote<int> theirs = region.on(right);
    theirs.put(column, std::span{ones}.first(2), detached);
    theirs.apply(offsets, Op::sum, std::span{ones}.first(2), detached);
    team.fence();
    theirs.apply(20, Op::sum, 1, detached);
    team.quiet();
    theirs.get(column, std::span{got}.first(2), nonblocking).wait();
    theirs.fetch(offsets, Op::sum, 1, std::span{got}.subspan(2, 2));
    got[4] = theirs.compare_exchange(20, 1, 2).seen;
    lock.lock();
    lock.unlock();
    theirs.put_signal(30, 1, flags.on(right), 0, Signal::set, 1);
    flags.wait_until(0, Compare::equal, 1);
    got[5] = region.local()[30];
    barrier(team);
  }

  [[nodiscard]] bool is_right() const { return received == ones && std::ranges::count(got, 1) == 6; }

  SharedRegion<int> region{team, 40};
  SharedRegion<std::uint64_t> flags{team, 1};
  Lock lock{team};
  Section column{0, {{2, 4}}};
  std::array<int, 2> offsets{10, 14};
  std::vector<int> ones = std::vector(3000, 1);
  std::vector<int> received = std::vector(3000, 0);
  std::array<int, 6> got{};
};

TEST(Faults, WhileATeamAndItsRegionsAreSetUp) { fail_each_in_turn<test::SetUp>(Victims::all); }

TEST(Faults, WhileATeamIsSetUpWithoutSharedFiles) { fail_each_in_turn<SetUpWithoutSharedFiles>(Victims::all); }

TEST(Faults, WhileATeamEndsWithStrayMessages) { fail_each_in_turn<Wreckage>(Victims::all); }

TEST(Faults, WhileSubteamsAreMade) { fail_each_in_turn<Subteams>(Victims::all); }

// Returns the sites that it passed. A rank that has met an Error waits outside the library.
[[gnu::noinline]] std::vector<Site> end_dropped_teams(const Team& agreeing, std::optional<Site> doomed) {
  try {
    detail::TeamState& state = detail::TeamAccess::state_of(agreeing);
    const Interposition interposition{doomed};
    guarded(state, [&] { detail::registry().reclaim(state.context); });
  } catch (const Error& error) {
    EXPECT_TRUE(doomed && error.code() != ErrorCode::timeout) << error.what();
  }
  meet();
  return agree_on_sites(Victims::all);
}

// What a rank has sent in an attempt that failed must not pass for its presence in the next.
TEST(Faults, OnOneRankAfterAnotherWhileADroppedTeamIsEnded) {
  std::vector<Site> sites;
  std::array<Team, 2> agreeing;
  Team ending;
  for (std::size_t attempt = 0; attempt < 2 * (sites.size() + 1); ++attempt) {
    const std::size_t victim = attempt % 2;
    if (victim == 0) {
      agreeing = {Team{MPI_COMM_WORLD, patient}, Team{MPI_COMM_WORLD, patient}};
      ending = Team{MPI_COMM_WORLD, patient};
    }
    if (attempt > 0 || world().rank() == 0) ending = {};  // so that the sites are only those of the agreement
    std::optional<Site> doomed;
    if (attempt >= 2) doomed = detail::at(world().rank()) == victim ? sites[attempt / 2 - 1] : Site{0};
    const std::vector<Site> passed = end_dropped_teams(agreeing[victim], doomed);
    if (attempt == 0) sites = passed;
  }
  EXPECT_GT(sites.size(), 1U);
}

// A subteam that one rank never joined is kept until MPI_Finalize.
TEST(Faults, OnOneRankThatSplitsATeam) { fail_each_in_turn<Splits>(Victims::last, Leaks::expected); }

// If MPI cannot say whether a receive was cancelled, a message may be left, so the communicator is never freed.
TEST(Faults, InACallThatAnotherRankAborts) { fail_each_in_turn<Interruption>(Victims::last, Leaks::expected); }

TEST(Faults, InCollectives) { fail_each_in_turn<Collectives>(Victims::last); }

TEST(Faults, InMessagesAndRemoteOperations) { fail_each_in_turn<Operations>(Victims::last); }

}  // namespace
}  // namespace mullion::test
