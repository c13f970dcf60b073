// The files that a team reads and writes: its tuning file, and its trace.
#include <vector>

#include "test/support/scratch_file.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string common_name(const std::string& purpose) {
  return ScratchFile::name_for(purpose, allreduce(world(), getpid(), Op::max));
}

// This rank's trace of a team's life.
std::string trace_of(const std::string& purpose, Settings settings, const std::function<void(const Team&)>& use) {
  settings.trace = common_name(purpose);
  const ScratchFile file{*settings.trace + "." + std::to_string(world().rank()) + ".json", "an earlier run's"};
  use(Team{MPI_COMM_WORLD, settings});
  return contents_of(file.path());
}

void add_many_ones(const Team& team) {
  std::vector<int> ones(100000, 1);
  allreduce(team, inplace(ones), Op::sum);
  EXPECT_EQ(ones.back(), team.size());
}

TEST(Traces, ShowEachCallWithItsArgumentsAlgorithmAndSteps) {
  const std::string trace = trace_of("calls", {.tune = "allreduce:4k-inf:@ring"}, [](const Team& team) {
    barrier(team);
    add_many_ones(team);
    barrier(team, nonblocking).wait();
  });
  EXPECT_THAT(trace, testing::AllOf(testing::StartsWith("{\"traceEvents\":[\n"), testing::EndsWith("}\n]}\n")));
  EXPECT_THAT(trace,
              ContainsRegex(R"("ph":"X","name":"barrier","pid":[0-9]+,"tid":[0-9]+,"ts":[0-9.]+,"dur":[0-9.]+)"));
  EXPECT_THAT(trace, HasSubstr("#3, "));
  if (world().size() == 1) return;
  EXPECT_THAT(trace, HasSubstr("#2, 100000 int32 with sum, ring"));
  EXPECT_THAT(trace, ContainsRegex("receive-reduce[^\n]*round 0, from [0-9]+, to [0-9]+"));
}

TEST(Traces, ThatCannotBeWrittenFailTheTeamsCreationOnAllRanks) {
  expect_error(ErrorCode::bad_setting, "MULLION_TRACE: cannot write .*No such file", [] {
    const Team team{MPI_COMM_WORLD, {.trace = "/no such folder/run"}};
  });
}

std::string heading_for(const Team& team) {
  const int nodes = allreduce(team, team.node().rank() == 0 ? 1 : 0, Op::sum);
  return "version = 1\n[" + std::to_string(team.size()) + " ranks on " + std::to_string(nodes) + " nodes]\n";
}

TEST(TunedTeams, FollowTheSectionOfTheirShape) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  const std::string path = common_name("tuning");
  const std::string contents = heading_for(world()) +
                               "rule = allreduce:@knomial\nchannel = message\n"
                               "[999 ranks on 1 node]\nrule = allreduce:@ring\n";
  std::optional<ScratchFile> file;
  if (world().rank() == 0) file.emplace(path, contents);
  barrier(world());
  EXPECT_THAT(trace_of("tuned", {.tune_file = path}, add_many_ones), HasSubstr("with sum, knomial"));
  barrier(world());
}

TEST(TunedTeams, AreRefusedOnAllRanksIfTheFileIsMissingOrWrong) {
  const std::string path = common_name("bad tuning");
  const auto make = [&] { const Team team{MPI_COMM_WORLD, {.tune_file = path}}; };
  expect_error(ErrorCode::bad_setting, "cannot be read: No such file", make);
  barrier(world());
  std::optional<ScratchFile> file;
  if (world().rank() == 0) file.emplace(path, "version = 1\nnonsense\n");
  barrier(world());
  expect_error(ErrorCode::bad_setting, "line 2: .nonsense. is not a key", make);
  barrier(world());
}

}  // namespace
}  // namespace mullion::test
