#include <sys/mman.h>

#include <deque>
#include <thread>

#include "lib/system/pages.hpp"
#include "rma/team/team_state.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

Team one_sided_team(const std::string& way) {
  return Team{MPI_COMM_WORLD, {.tune = "@onesided#@sliding_window#via=" + way}};
}

// Whether a call would reach this memory in place.
bool is_exposed(const Team& team, std::span<const Word> memory) {
  const std::span bytes = std::as_bytes(memory);
  return detail::TeamAccess::state_of(team).channels.exposed().expose({bytes}).covers(bytes);
}

TEST(OneSidedAlgorithms, AThousandBackToBackWithOneSlowRankSeeOnlyTheirOwnData) {
  for (const char* way : {"put", "get"}) {
    const Team team = one_sided_team(way);
    ASSERT_EQ(selected_algorithm(team, Collective::alltoall, 8, DType::uint32), "onesided");
    const auto ranks = static_cast<std::size_t>(team.size());
    std::vector<int> input(8 * ranks);
    std::vector<int> output(8 * ranks);
    for (int round = 0; round < 500; ++round) {
      std::ranges::fill(input, round);
      alltoall(team, input, output);
      if (team.rank() == team.size() - 1 && round % 10 == 0) std::this_thread::sleep_for(300us);
      ASSERT_THAT(output, Each(round)) << way;
    }
  }
}

TEST(OneSidedAlgorithms, AreRightWhateverEachRankCanExpose) {
  for (const char* way : {"put", "get"}) {
    const Team team = one_sided_team(way);
    const auto region = region_for_models(team, 70000);
    for (const Collective collective : {Collective::allreduce, Collective::alltoall, Collective::alltoallv}) {
      for (const int parity : {0, 1}) {
        const std::span<Word> memory = region && team.rank() % 2 == parity ? region->local() : std::span<Word>{};
        EXPECT_TRUE(gives_right_result(team, {collective, 70000}, memory)) << way;
      }
    }
  }
}

TEST(OneSidedAlgorithms, MorePlansThanMpiHasAttachmentsAreRightAndGiveThemBack) {
  const Team team = one_sided_team("put");
  const std::vector<Word> spare(100000);
  if (!is_exposed(team, spare)) GTEST_SKIP() << "needs two ranks, and an MPI that makes a window for them";
  const Case call{Collective::alltoall, 700};
  const std::size_t pages =
      detail::round_up(Model::words_needed(call.count, team.size()) * sizeof(Word), detail::page_size());
  const detail::Mapping memory{70 * pages};
  std::deque<Model> models;
  std::vector<Plan> plans;
  for (std::size_t i = 0; i < 70; ++i) {
    const std::span own{reinterpret_cast<Word*>(memory.data() + i * pages), pages / sizeof(Word)};
    plans.push_back(call_api(team, call, models.emplace_back(call, team.rank(), team.size(), own), persistent));
  }
  EXPECT_FALSE(is_exposed(team, spare));
  for (const Plan& plan : plans) plan.start().wait();
  for (const Model& model : models) EXPECT_TRUE(model.is_right());
  plans.clear();
  EXPECT_TRUE(is_exposed(team, spare));
}

// Rank 0 gives out its buffers' addresses, fails, and takes the memory away. Only then do the others begin.
TEST(OneSidedAlgorithms, ALatePutOrGetNeverReachesMemoryThatTheProgramHasBack) {
  if (world().size() == 1) GTEST_SKIP() << "needs two ranks";
  for (const char* way : {"put", "get"}) {
    const Team team = one_sided_team(way);
    const std::size_t bytes = 4 * detail::page_size() * static_cast<std::size_t>(team.size());
    const detail::Mapping memory{2 * bytes};
    const std::span input{memory.data(), bytes};
    const std::span output{memory.data() + bytes, bytes};
    std::ranges::fill(input, std::byte{1});
    if (team.rank() == 0) {
      try {
        const Request request = alltoall(team, input, output, nonblocking);
        throw std::domain_error{""};
      } catch (const std::domain_error&) {
        std::ranges::fill(output, std::byte{7});
        ASSERT_EQ(mprotect(input.data(), bytes, PROT_NONE), 0);
      }
    }
    meet();
    expect_error(ErrorCode::aborted, "an exception on rank 0", [&] {
      alltoall(team, input, output, nonblocking).wait();
      barrier(team);
    });
    meet();
    if (team.rank() == 0) {
      EXPECT_THAT(output, Each(std::byte{7})) << way;
    }
  }
}

}  // namespace
}  // namespace mullion::test
