#include <sched.h>

#include <set>
#include <thread>

#include "lib/system/cpu.hpp"
#include "lib/system/pages.hpp"
#include "lib/system/topology.hpp"
#include "rma/team/team_state.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using detail::ChannelKind;
using detail::TeamAccess;

TEST(Teams, KeepMpisRanksAndOutliveTheirCommunicator) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  const Team team{reversed};
  MPI_Comm_free(&reversed);
  EXPECT_EQ(team.rank(), team.size() - 1 - rank);
  EXPECT_TRUE(gives_right_result(team, {Collective::alltoall, 1000}));
}

TEST(Teams, ANullCommunicatorOrANegativeColourGivesOneThatTestsFalse) {
  EXPECT_FALSE(Team{MPI_COMM_NULL});
  const Team only_first = world().split(world().rank() == 0 ? 5 : -1, 0);
  EXPECT_EQ(static_cast<bool>(only_first), world().rank() == 0);
  expect_error(ErrorCode::invalid_argument, "empty", [] { barrier(Team{}); });
}

TEST(Teams, SiblingsMadeAtTheSameMomentHaveSeparateMemory) {
  const int colour = world().rank() % 2;
  const Team half = world().split(colour, -world().rank());
  EXPECT_EQ(half.size(), (world().size() + 1 - colour) / 2);
  EXPECT_EQ(half.rank(), half.size() - 1 - world().rank() / 2);
  const SharedRegion<int> region{half, 1};
  region.on((half.rank() + 1) % half.size()).put(0, colour + 1);
  barrier(half);
  for (int call = 0; call < 50; ++call)
    EXPECT_EQ(allreduce(half, region.local()[0], Op::sum), (colour + 1) * half.size());
}

TEST(Teams, ALargeOneFindsAnAlltoallvsCountOfZeroThatDisagrees) {
  if (world().size() <= 32) GTEST_SKIP() << "needs over 32 ranks, since fewer send their empty blocks";
  const auto ranks = static_cast<std::size_t>(world().size());
  for (const bool sender_has_none : {true, false}) {
    const Team team{MPI_COMM_WORLD};
    std::vector<int> sent(ranks, 1);
    std::vector<int> expected(ranks, 1);
    if (sender_has_none && team.rank() == 1) sent[0] = 0;
    if (!sender_has_none && team.rank() == 0) expected[1] = 0;
    const std::vector<int> input(ranks);
    std::vector<int> output(ranks);
    expect_error(ErrorCode::mismatch, "rank 0 .*rank 1 .*whether a count of the alltoallv is 0", [&] {
      alltoallv(team, input, Layout{sent}, output, Layout{expected});
      alltoall(team, input, output);
      alltoallv(team, input, Layout{std::vector(ranks, 1)}, output, Layout{std::vector(ranks, 1)});
      barrier(team);
    });
  }
}

TEST(Teams, NodesFollowTheSetting) {
  const Team team{MPI_COMM_WORLD, {.ranks_per_node = 1}};
  EXPECT_EQ(team.node().size(), 1);
  const Team node = world().node();
  EXPECT_EQ(node.node().size(), node.size());
}

// Under HWLOC_SYNTHETIC every processor has a cache of its own.
TEST(Bound, RanksAreGroupedByTheCachesOfTheirProcessors) {
  if (!detail::Topology::is_available()) GTEST_SKIP() << "Mullion was built without hwloc";
  const int rank = world().rank();
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(rank % 2), &one);
  if (!allreduce(world(), sched_setaffinity(0, sizeof one, &one) == 0, Op::logical_and))
    GTEST_SKIP() << "needs processors 0 and 1";

  const Team team{MPI_COMM_WORLD, {.tune = "@hierarchical"}};
  const detail::Shape& shape = detail::TeamAccess::state_of(team).context.shape;
  for (int other = 0; other < team.size(); ++other)
    EXPECT_EQ(shape.locality_of(other) == shape.locality_of(rank), other % 2 == rank % 2);
  // In rank order the first 1 is rounded away. With the even ranks first, both survive.
  EXPECT_EQ(allreduce(team, rank == 0 ? 1e8F : rank == 2 ? -1e8F : rank < 4 ? 1.0F : 0.0F, Op::sum), 2);
}

TEST(Teams, YieldTheirCoresOnceRanksOutnumberThem) {
  const int cores = detail::count_cpus(detail::allowed_cpus());
  const int ranks_here = Team{MPI_COMM_WORLD, {.ranks_per_node = 0}}.node().size();
  if (cores == 1 || ranks_here <= cores) GTEST_SKIP() << "needs more ranks than cores, and none bound";
  EXPECT_TRUE(detail::registry().is_crowded());
}

TEST(Teams, EachPeerGetsTheChannelThatTheSettingsAllow) {
  const auto kinds_under = [](const Settings& settings) {
    const Team team{MPI_COMM_WORLD, settings};
    const detail::TeamState& state = TeamAccess::state_of(team);
    std::vector<std::pair<bool, ChannelKind>> kinds;
    for (int peer = 0; peer < team.size(); ++peer) {
      if (peer != team.rank())
        kinds.emplace_back(state.context.shape.same_node(peer, team.rank()), state.channels.kind_for(peer));
    }
    return kinds;
  };
  for (const auto& [near, kind] : kinds_under({Transport::automatic})) EXPECT_EQ(kind == ChannelKind::shared, near);
  for (const auto& [near, kind] : kinds_under({Transport::rma})) EXPECT_EQ(kind, ChannelKind::rma);
  for (const auto& [near, kind] : kinds_under({Transport::message})) EXPECT_EQ(kind, ChannelKind::message);
}

TEST(Teams, ASettingOnAnyOneRankServesAllAndAConflictFailsOnAll) {
  const std::chrono::hours long_enough{1};
  for (const int giver : {0, world().size() - 1}) {
    const Team team{MPI_COMM_WORLD, world().rank() == giver ? Settings{.timeout = long_enough} : Settings{}};
    EXPECT_EQ(TeamAccess::state_of(team).context.settings.timeout, long_enough);
  }

  const bool is_last = world().rank() == world().size() - 1;
  expect_error(ErrorCode::bad_setting, "\"-1\"", [&] { Team(MPI_COMM_WORLD, {.ranks_per_node = is_last ? -1 : 0}); });
  if (world().size() == 1) return;
  expect_error(ErrorCode::bad_setting, "MULLION_TIMEOUT is 2h on rank .* but 1h on rank 0",
               [&] { Team(MPI_COMM_WORLD, {.timeout = is_last ? 2 * long_enough : long_enough}); });
}

TEST(Teams, OneThatAllHaveDroppedEndsWhenTheNextIsMade) {
  std::optional<Team> team{Team{MPI_COMM_WORLD}};
  const std::weak_ptr<detail::TeamState> state = TeamAccess::state_of(*team).weak_from_this();
  const bool keeps_it = world().rank() == 0;
  if (!keeps_it) team.reset();
  barrier(Team{MPI_COMM_WORLD});
  EXPECT_FALSE(state.expired());
  team.reset();
  barrier(Team{MPI_COMM_WORLD});
  EXPECT_TRUE(state.expired());
}

TEST(Teams, AStaticOneAndItsRegionMayOutliveMpi) {
  static const Team team{MPI_COMM_WORLD};
  static const SharedRegion<int> region{team, 10};
  static const Remote<int> remote = region.on(0);
  EXPECT_EQ(remote.get(9), 0);  // The rest of this test is the process's clean exit.
}

TEST(Teams, WorkAcrossHostsWithoutAFlagAndARegionNamesTheFlag) {
  EXPECT_TRUE(gives_right_result(world(), {Collective::allreduce, 100}));
  std::array<int, 1> owned{};
  for (int kind = 0; kind < 3; ++kind) {
    try {
      if (kind == 0) SharedRegion<int>{world(), 1}.close();
      if (kind == 1) expose(world(), owned).close();
      EXPECT_EQ(OneSidedRegion<int>(world(), 1).size(), 1U);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::unsupported);
      EXPECT_THAT(error.what(), testing::HasSubstr("--mca osc sm,pt2pt"));
    }
  }
  EXPECT_TRUE(gives_right_result(world(), {Collective::allreduce, 100}));
}

TEST(Teams, GoOnWhenSharedMemoryIsScarce) {
  const std::size_t free_bytes = detail::free_shared_memory();
  if (free_bytes > std::size_t{64} << 20U) GTEST_SKIP() << "needs a /dev/shm of 64 MiB, which ci/hosts can make";
  expect_error(ErrorCode::out_of_memory, "/dev/shm", [] { SharedRegion<char>(world(), 32 << 20); });
  std::vector<Team> teams;
  while (teams.size() < 40) {  // whose channels together are several times that size
    const Team& team = teams.emplace_back(MPI_COMM_WORLD);
    EXPECT_TRUE(gives_right_result(team, {all_collectives[1 + teams.size() % 8], 30000}));
    EXPECT_EQ(TeamAccess::state_of(team).channels.kind_for((team.rank() + 1) % team.size()), ChannelKind::shared);
  }
}

TEST(Teams, ThreadsWithATeamEachAndOneRegionGetExactResults) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  constexpr int thread_count = 3;
  const std::optional<SharedRegion<Word>> region = region_for_models(world(), thread_count);
  std::vector<Team> teams(thread_count);
  for (Team& team : teams) team = Team{MPI_COMM_WORLD};
  std::vector<std::thread> threads(thread_count);
  for (int index = 0; index < thread_count; ++index) {
    threads[detail::at(index)] = std::thread{[&, index] {
      const Team team = teams[detail::at(index)].split(0);
      for (std::size_t call = 0; call < 200; ++call) {
        EXPECT_TRUE(gives_right_result(team, {all_collectives[call % all_collectives.size()], call * call}));
      }
      if (region) region->on((team.rank() + 1) % team.size()).put(index, static_cast<Word>(index) + 1);
    }};
  }
  for (std::thread& thread : threads) thread.join();
  barrier(world());
  if (region) {
    EXPECT_THAT(region->local().first(3), testing::ElementsAre(1, 2, 3));
  }
}

TEST(TeamsFromIds, RankTheirMembersByTheListAndNeedNoOthers) {
  std::vector<std::string> ids = all_ids();
  const int members = std::max(world().size() - 1, 1);
  if (world().rank() >= members) return;
  ids.resize(static_cast<std::size_t>(members));
  std::ranges::reverse(ids);
  if (world().rank() == 0) ids[0] = "\xef\xbb\xbf M" + ids[0].substr(1) + "\r\n";
  const Team team = Team::from_ids(ids);
  EXPECT_EQ(team.rank(), members - 1 - world().rank());
  EXPECT_EQ(allreduce(team, 1, Op::sum), members);
}

TEST(TeamsFromIds, RefuseABadList) {
  std::vector<std::string> ids = all_ids();
  const auto refuses = [](ErrorCode code, const char* why, const std::vector<std::string>& list) {
    expect_error(code, why, [&] { static_cast<void>(Team::from_ids(list)); });
  };
  const std::string own = member_id();
  refuses(ErrorCode::invalid_argument, "is not in the list", {});
  refuses(ErrorCode::invalid_argument, "in the list twice", {own, own});
  refuses(ErrorCode::invalid_argument, "id 1, .*is not a whole member_id", {own, own.substr(0, own.size() - 1)});
  refuses(ErrorCode::invalid_argument, "is not a whole member_id", {""});
  if (world().size() == 1) return;
  if (world().rank() == 0) std::ranges::reverse(ids);
  refuses(ErrorCode::mismatch, "different lists", ids);
}

}  // namespace
}  // namespace mullion::test
