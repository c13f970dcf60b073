#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "lib/system/pages.hpp"
#include "rma/team/team_state.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

namespace fs = std::filesystem;

// Lowers one of the last rank's limits for as long as it lives.
class LowLimit {
 public:
  using Resource = decltype(RLIMIT_AS);

  LowLimit(Resource resource, std::size_t most) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit low{most, before_.rlim_max};
    if (world().rank() == world().size() - 1) setrlimit(resource, &low);
  }
  LowLimit(const LowLimit&) = delete;
  LowLimit& operator=(const LowLimit&) = delete;
  ~LowLimit() { setrlimit(resource_, &before_); }

 private:
  Resource resource_;
  rlimit before_{};
};

std::size_t address_space_in_use() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages;
  return pages * detail::page_size();
}

const char* why_address_space_cannot_be_limited() {
  if (address_space_in_use() > std::size_t{1} << 40U) return "a sanitizer cannot work under such a limit";
#ifdef MPICH
  if (world().node().size() < world().size()) return "UCX aborts if it has no memory for a message from another host";
#endif
  return nullptr;
}

void expect_collectives_but_no_large_region() {
  const Team team{MPI_COMM_WORLD};
  for (const Collective collective : all_collectives) EXPECT_TRUE(gives_right_result(team, {collective, 9000}));
  expect_error(ErrorCode::out_of_memory, "ulimit", [&] { SharedRegion<char>(team, 64 << 20); });
  EXPECT_EQ(allreduce(team, 1, Op::sum), team.size());
}

class LowLimits : public testing::Test {
 protected:
  // MPI makes its connections first, since it cannot go on without them.
  void SetUp() override {
    const Team team{MPI_COMM_WORLD, {.transport = Transport::message}};
    ASSERT_TRUE(gives_right_result(team, {Collective::alltoall, 9000}));
    if (allreduce(world(), world().node().size(), Op::min) == 1) GTEST_SKIP() << "needs two ranks on each node";
  }
};

TEST_F(LowLimits, OfAddressSpaceLeaveCollectivesWorking) {
  if (const char* const why = why_address_space_cannot_be_limited()) GTEST_SKIP() << why;
  const LowLimit limit{RLIMIT_AS, address_space_in_use() + (std::size_t{5} << 20U)};
  expect_collectives_but_no_large_region();
}

TEST_F(LowLimits, ThatLeaveNoMemoryAtAllFailATeamOnAllRanks) {
  if (const char* const why = why_address_space_cannot_be_limited()) GTEST_SKIP() << why;
  const LowLimit limit{RLIMIT_AS, address_space_in_use() + (std::size_t{600} << 10U)};
  expect_error(ErrorCode::out_of_memory, "rank " + std::to_string(world().size() - 1) + " ran out",
               [] { Team{MPI_COMM_WORLD}; });
}

TEST_F(LowLimits, OfFileSizeLeaveCollectivesWorking) {
  const LowLimit limit{RLIMIT_FSIZE, 100000};
  expect_collectives_but_no_large_region();
}

TEST_F(LowLimits, OfOpenFilesLeaveCollectivesWorking) {
  const auto first_free = static_cast<std::size_t>(detail::File{"/"}.descriptor());
  const LowLimit limit{RLIMIT_NOFILE, first_free + 2};
  expect_collectives_but_no_large_region();
}

TEST(Limits, OfTeamsIsAnErrorAndThoseThatExistGoOn) {
  std::vector<Team> teams;
  try {
    while (teams.size() <= 4096) teams.emplace_back(MPI_COMM_SELF);
    ADD_FAILURE() << "no Error";
  } catch (const Error& error) {  // MPI's own limit may come first.
    EXPECT_THAT(error.what(), testing::ContainsRegex("is in 4096 teams|^MPI_Comm_[a-z_]+ failed"));
  }
  ASSERT_GT(teams.size(), 500U);
  EXPECT_EQ(allreduce(teams.back(), 3, Op::sum), 3);
  teams.clear();
  EXPECT_EQ(allreduce(Team{MPI_COMM_WORLD}, 1, Op::sum), world().size());
}

TEST(Limits, OfCallsInFlightRefuseTheNextAndLeaveTheTeamWhole) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  const Team team{MPI_COMM_WORLD};
  if (team.rank() == 0) {
    std::array<int, 1> word{};
    for (int call = 0; call < 1 << 20; ++call) barrier(team, detached);
    expect_error(ErrorCode::out_of_memory, "1048576 collectives are unfinished", [&] { barrier(team, detached); });
    for (int call = 0; call < 1 << 20; ++call) receive(team, word, 1, detached);
    expect_error(ErrorCode::out_of_memory, "1048576 unfinished receives from rank 1", [&] { receive(team, word, 1); });
    team.check();
    team.abort();
    expect_error(ErrorCode::aborted, "aborted", [&] { team.quiet(); });
  }
  meet();
}

TEST(Teams, ShareTheirMemoryWithTheirOwnUserAlone) {
  const Team team{MPI_COMM_WORLD, {.transport = Transport::automatic}};
  const Team node = team.node();
  if (node.size() == 1) GTEST_SKIP() << "needs two ranks on this node";
  const SharedRegion<int> shared{node, 1};
  const OneSidedRegion<int> own{node, 1};
  std::error_code forbidden;
  int found = 0;
  for (const fs::directory_entry& mapping : fs::directory_iterator{"/proc/self/map_files", forbidden}) {
    const std::string range = mapping.path().filename();
    const auto holds = [&](const int* element) {
      const auto address = reinterpret_cast<std::uintptr_t>(element);
      return std::stoull(range, nullptr, 16) <= address &&
             address < std::stoull(range.substr(range.find('-') + 1), nullptr, 16);
    };
    struct stat status {};
    if (!(holds(shared.local().data()) || holds(own.local().data())) || stat(mapping.path().c_str(), &status) != 0)
      continue;
    EXPECT_EQ(status.st_mode & (S_IRWXG | S_IRWXO), 0U) << fs::read_symlink(mapping);
    ++found;
  }
  if (found == 0) GTEST_SKIP() << "only root may look at a mapping's file";
  EXPECT_EQ(found, 2);
}

}  // namespace
}  // namespace mullion::test
