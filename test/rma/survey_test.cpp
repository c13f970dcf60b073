#include "rma/watch/survey.hpp"

#include <gtest/gtest.h>

#include "lib/text.hpp"

namespace mullion::test {
namespace {

using detail::Lag;
using detail::Survey;
using detail::SurveyAnswer;

// A thousand nodes of 64 ranks, called n0 to n999.
class Surveys : public testing::Test {
 protected:
  static constexpr int nodes = 1000;
  static constexpr int node_size = 64;

  static detail::Directory make_directory() {
    std::vector<detail::ProcessInfo> process_infos(std::size_t{nodes} * node_size);
    for (int rank = 0; detail::ProcessInfo & process_info : process_infos) {
      process_info = {.world_rank = rank + 5, .machine = rank / node_size, .process = 100 + rank % node_size};
      detail::text("n", rank++ / node_size).copy(process_info.host.data(), 8);
    }
    return {"rows", detail::Shape::blocked(nodes * node_size, node_size), process_infos, 0};
  }

  // Two ranks of each node answer, unless it is silent.
  [[nodiscard]] Survey call(const std::function<Lag(int rank)>& lag_of,
                            const std::function<bool(int node)>& is_silent) const {
    Survey survey{directory};
    for (int node = 0; node < nodes; ++node) {
      SurveyAnswer answer{.covers_node = true};
      for (int rank = node * node_size; rank < (node + 1) * node_size; ++rank) answer.note(rank, lag_of(rank));
      for (int i = 0; i < 2 && !is_silent(node); ++i) survey.note(node * node_size + i, answer);
    }
    return survey;
  }

  static bool none(int /*node*/) { return false; }

  const detail::Directory directory = make_directory();
};

TEST_F(Surveys, NameTheAbsentAndNotThoseWhoWaitForThem) {
  const Survey survey = call([](int rank) { return rank == 70 || rank == 41003 ? Lag::absent : Lag::waiting; }, none);
  EXPECT_TRUE(survey.is_complete());
  EXPECT_EQ(survey.culprits(), "ranks 70 and 41003, which have not arrived");
  EXPECT_EQ(survey.first_culprit(), 70);
  EXPECT_EQ(directory.describe(70), "process 106 on n1, rank 75 of MPI_COMM_WORLD");
}

TEST_F(Surveys, NameSilentNodesByTheirHosts) {
  const Survey survey =
      call([](int rank) { return rank == 9 ? Lag::idle : Lag::none; }, [](int node) { return node == 2; });
  EXPECT_EQ(
      survey.culprits(),
      "rank 9, which has started it but does not advance it, and ranks 128 to 191 on node n2, which is not answering");
}

TEST_F(Surveys, StayShortHoweverManyAreMissing) {
  const Survey survey =
      call([](int rank) { return rank % 2 == 1 ? Lag::absent : Lag::none; }, [](int node) { return node >= 500; });
  EXPECT_EQ(
      survey.culprits(),
      "ranks 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23 and 15988 more, which have not arrived, and ranks 32000 to "
      "63999 on nodes n500, n501, n502, n503 and 496 more, which are not answering");
}

TEST_F(Surveys, BlameNobodyIfAllAreThere) {
  EXPECT_EQ(call([](int /*rank*/) { return Lag::none; }, none).first_culprit(), std::nullopt);
}

}  // namespace
}  // namespace mullion::test
