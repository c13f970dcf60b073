#include "coll/check/checker.hpp"

#include <gmock/gmock.h>

#include <random>

#include "coll/algorithms/patterns.hpp"
#include "lib/text.hpp"
#include "test/support/schedules.hpp"

namespace mullion::detail {
namespace {

// One node, one rank a node, even nodes with a remainder, and ranks dealt out to uneven nodes, sockets and domains.
std::vector<Shape> shapes_for(const Algorithm& algorithm, int ranks) {
  if (!algorithm.abilities.follows_nodes) return {Shape::blocked(ranks, ranks)};
  std::vector<Locality> dealt(at(ranks));
  for (int rank = 0; rank < ranks; ++rank) dealt[at(rank)] = {rank * rank % 7, rank % 2, rank % 3, rank % 5 / 2};
  if (ranks > 250) return {Shape::blocked(ranks, 48, 8)};
  return {Shape::blocked(ranks, ranks), Shape::blocked(ranks, 1), Shape::blocked(ranks, 3), Shape{dealt}};
}

std::vector<Problem> problems_for(Collective collective, int ranks) {
  const CollectiveTraits& traits = traits_of(collective);
  std::vector<Problem> problems;
  const int root_step = ranks <= 12 ? 1 : ranks <= 64 ? ranks / 2 - 1 : ranks;
  for (int root = traits.rooted && ranks > 64 ? 5 : 0; root < (traits.rooted ? ranks : 1); root += root_step) {
    for (const bool in_place : {false, true}) {
      if (traits.is_neighborhood ? in_place : ranks > 250 && !in_place) continue;
      problems.push_back({collective, only_signals(collective) ? 0U : 1001U, root, in_place});
      // Only a collective whose buffer is one block is cut into parts, of which some may be empty.
      if (only_signals(collective) || has_all(traits.input) || has_all(traits.output) || ranks > 64) continue;
      problems.push_back({collective, at(ranks + 1) / 3 + 1, root, in_place});
    }
  }
  return problems;
}

void expect_proven(const Algorithm& algorithm, int ranks) {
  if (!algorithm.serves(ranks)) return;
  // Small teams of one shape try each radix on each problem, and the others take them in turn.
  const Abilities& abilities = algorithm.abilities;
  const std::vector<int> radices = abilities.has_radix ? std::vector{2, 3, 4, 5, 8, 64} : std::vector{4, 2};
  const bool may_signal = abilities.is_direct && traits_of(algorithm.collective).counts == Counts::known_to_each_pair;
  const bool tries_all = abilities.has_radix && !abilities.follows_nodes && ranks <= 20;
  const std::size_t tried = tries_all ? radices.size() : may_signal ? 2 : 1;  // with the signals and without
  std::size_t turn = at(ranks);
  for (const Shape& shape : shapes_for(algorithm, ranks)) {
    for (Problem problem : problems_for(algorithm.collective, ranks)) {
      for (std::size_t i = 0; i < tried; ++i) {
        problem.radix = radices[turn++ % radices.size()];
        problem.access = turn / 2 % 2 == 0 ? Access::put : Access::get;
        problem.signals_empty_blocks = may_signal && i % 2 == 0;
        const std::optional<FlawedSchedule> flaw =
            find_flaw(algorithm, shape, test::by_rank(problem, ranks, {0, 3, 300, 1}),
                      ranks > 250 ? Lists::whole : Lists::both_ways);
        ASSERT_FALSE(flaw) << flaw->what() << ": " << ranks << " ranks on " << shape.nodes() << " nodes, count "
                           << problem.count << ", root " << problem.root << ", radix " << problem.radix
                           << (problem.in_place ? ", in place" : "");
      }
    }
  }
}

class Catalogue : public testing::TestWithParam<std::size_t> {};

TEST_P(Catalogue, IsProvenFromOneToSixtyFourRanks) {
  for (int ranks = 1; ranks <= 64 && !HasFailure(); ++ranks) expect_proven(catalogue()[GetParam()], ranks);
}

// ci/long runs this.
TEST_P(Catalogue, DISABLED_IsProvenOnLargeTeams) {
  for (const int ranks : {97, 250, 1024}) expect_proven(catalogue()[GetParam()], ranks);
}

INSTANTIATE_TEST_SUITE_P(Every, Catalogue, testing::Range<std::size_t>(0, catalogue().size()), [](const auto& which) {
  return text(catalogue()[which.param].collective, "_", catalogue()[which.param].name);
});

std::optional<FlawedSchedule> flaw_on(const std::vector<Neighbors>& graph, const Algorithm& algorithm) {
  return find_flaw(algorithm, Shape::blocked(static_cast<int>(graph.size()), 1),
                   test::on_graph({algorithm.collective, 5}, graph, {0, 3, 300, 0}));
}

TEST(Checker, ProvesTheNeighbourhoodCollectivesOnGridsAndRandomGraphs) {
  std::vector graphs{test::grid_of({}, {}), test::grid_of({1, 2, 1, 3}, {1, 1, 1, 1}),
                     test::grid_of({2, 1, 4}, {0, 0, 1}), test::grid_of({2, 2, 2, 2}, {1, 1, 1, 1})};
  std::mt19937 random;
  for (int round = 0; round < 120; ++round) graphs.push_back(test::random_graph(1 + round % 12, random));
  for (const Algorithm& algorithm : catalogue()) {
    for (std::size_t i = 0; traits_of(algorithm.collective).is_neighborhood && i < graphs.size(); ++i) {
      const std::optional<FlawedSchedule> flaw = flaw_on(graphs[i], algorithm);
      ASSERT_FALSE(flaw) << flaw->what() << ": " << to_string(algorithm.collective) << " on graph " << i;
    }
  }
}

TEST(Checker, RejectsAGridOfTwoWhoseBlocksMatchInOrder) {
  constexpr Schedule::Recipe in_order = [](Schedule& s) {
    for (const std::size_t place : {0U, 1U}) {
      s.step().read(s.sent_block(place)).to(s.ahead(1));
      s.step().from(s.ahead(1)).write(s.received_block(place));
    }
  };
  const Algorithm algorithm{Collective::neighbor_alltoall, 0, "in_order", in_order};
  EXPECT_FALSE(flaw_on({{0, 2, {1, 1}, {1, 1}}, {1, 2, {0, 0}, {0, 0}}}, algorithm));
  EXPECT_THAT(flaw_on(test::grid_of({2}, {1}), algorithm),
              testing::Optional(testing::Property(&FlawedSchedule::what, testing::HasSubstr("wrong contributions"))));
}

TEST(Abilities, AreWhatTheSchedulesShow) {
  for (const Algorithm& algorithm : catalogue()) {
    SCOPED_TRACE(text(algorithm.collective, " ", algorithm.name));
    const Shape nodes = Shape::blocked(12, 2);
    const test::Messages usual{algorithm, nodes, 600, 4};
    const bool has_frames =
        std::ranges::any_of(usual.plan_of(0).steps, [](const auto& step) { return !!step.framing; });
    EXPECT_EQ(algorithm.abilities.is_host_only, has_frames);
    EXPECT_EQ(algorithm.abilities.has_radix, usual != test::Messages(algorithm, nodes, 600, 2));
    EXPECT_EQ(algorithm.abilities.follows_nodes, usual != test::Messages(algorithm, Shape::blocked(12, 3), 600, 4));
    if (algorithm.abilities.is_direct) {
      EXPECT_EQ(usual.longest_chain(), 1);
    }
  }
}

TEST(Checker, FindsThatASignalMeetsABlockWhoseOtherEndTakesItToBeEmpty) {
  const Algorithm& gatherv = test::algorithm_called(Collective::gatherv, "linear");
  for (const auto& [sent, expected] : {std::pair{0U, 5U}, {5U, 0U}}) {
    std::array problems{
        Problem{.collective = Collective::gatherv, .output_layout = Layout{std::vector<std::size_t>{0, expected}}},
        Problem{.collective = Collective::gatherv, .count = sent}};
    const auto flaw = [&] { return find_flaw(gatherv, Shape::blocked(2, 2), problems); };
    EXPECT_THAT(flaw(), testing::Optional(testing::Property(&FlawedSchedule::flaw, Flaw::deadlock)));
    for (Problem& problem : problems) problem.signals_empty_blocks = true;
    EXPECT_THAT(flaw(),
                testing::Optional(testing::Property(&FlawedSchedule::what, testing::HasSubstr("other counts"))));
  }
}

struct Trial {
  Collective collective = Collective::allreduce;
  int ranks = 3;
  bool in_place = false;
  Order order = Order::any;
};

void expect_flaw(Flaw kind, const std::string& words, Trial trial, Schedule::Recipe recipe) {
  const Problem problem{trial.collective, trial.collective == Collective::barrier ? 0U : 60U, 0, trial.in_place};
  const auto flaw = find_flaw({trial.collective, 0, "flawed", recipe, nullptr, {trial.order}},
                              Shape::blocked(trial.ranks, 1), problem);
  ASSERT_TRUE(flaw) << "expected: " << words;
  EXPECT_EQ(flaw->flaw(), kind) << flaw->what();
  EXPECT_NE(std::string{flaw->what()}.find(words), std::string::npos) << flaw->what();
}

TEST(Checker, RejectsAMissingContribution) {
  expect_flaw(Flaw::wrong_result, "2 contributions instead of 3", {}, [](Schedule& s) {
    s.step().read(s.input()).to(s.ahead(1));
    s.step().read(s.input()).from(s.behind(1)).write(s.output());
  });
}

TEST(Checker, RejectsAContributionCountedTwice) {
  expect_flaw(Flaw::wrong_result, "wrong contributions", {}, [](Schedule& s) {
    s.step().read(s.input()).to(s.ahead(1));
    s.step().read(s.input()).read(s.input()).from(s.behind(1)).write(s.output());
  });
}

void own_first(Schedule& s) {
  s.step().read(s.input()).to_all_others();
  s.step().read(s.input()).from(s.behind(1)).from(s.behind(2)).write(s.output());
}

TEST(Checker, RejectsRanksThatCombineInDifferentOrders) {
  expect_flaw(Flaw::wrong_result, "differs from rank 0's", {}, own_first);
}

TEST(Checker, RejectsAFalseClaimOfRankOrder) {
  expect_flaw(Flaw::wrong_result, "out of order", {.order = Order::by_rank}, own_first);
}

TEST(Checker, RejectsBlocksInTheWrongPlaceOrNeverWritten) {
  expect_flaw(Flaw::wrong_result, "wrong contributions", {Collective::allgather, 2}, [](Schedule& s) {
    s.step().read(s.input()).write(s.output_block(s.ahead(1))).to(s.ahead(1));
    s.step().from(s.ahead(1)).write(s.output_block(s.rank()));
  });
  expect_flaw(Flaw::wrong_result, "never written", {Collective::allgather}, [](Schedule& s) {
    s.step().read(s.input()).to_all_others().by_put();
    receive_all_blocks(s);
  });
}

TEST(Checker, RejectsAPutThatOnlyOneEndKnowsOf) {
  expect_flaw(Flaw::race, "goes by put", {Collective::allgather}, [](Schedule& s) {
    s.step().read(s.input()).write(s.output_block(s.rank())).to_all_others();
    receive_all_blocks(s);
  });
}

TEST(Checker, RejectsAWriteToTheInput) {
  expect_flaw(Flaw::wrong_result, "writes outside the output", {}, [](Schedule& s) {
    s.step().read(s.input()).to_all_others();
    s.step().from_all(s.input()).write(s.input());
  });
}

TEST(Checker, RejectsABarrierThatLetsARankLeaveEarly) {
  expect_flaw(Flaw::wrong_result, "may leave the barrier", {Collective::barrier}, [](Schedule& s) {
    s.step().to(s.ahead(1));
    s.step().from(s.behind(1));
  });
}

TEST(Checker, RejectsRanksThatAllReceiveFirst) {
  expect_flaw(Flaw::deadlock, "can never run", {},
              [](Schedule& s) { s.step().from(s.behind(1)).read(s.input()).write(s.output()).to(s.ahead(1)); });
}

TEST(Checker, RejectsAMessageThatNobodyReceives) {
  expect_flaw(Flaw::deadlock, "nobody receives", {}, [](Schedule& s) { s.step().read(s.input()).to(s.ahead(1)); });
}

TEST(Checker, RejectsAScheduleThatNeedsMoreSlotsThanTheSmallestPoolHas) {
  constexpr Schedule::Recipe all_at_once = [](Schedule& s) {
    for (int hops = 1; hops < s.size(); ++hops) s.step().read(s.input_block(s.ahead(hops))).to(s.ahead(hops));
    s.step().from_all(s.input_block(s.rank())).write(s.output());
  };
  constexpr Collective collective = Collective::reduce_scatter;
  EXPECT_FALSE(
      find_flaw({collective, 0, "fits", all_at_once}, Shape::blocked(fewest_slots + 1, 1), Problem{collective, 5}));
  expect_flaw(Flaw::deadlock, "can never run", {collective, fewest_slots + 2}, all_at_once);
}

TEST(Checker, RejectsLoansThatWaitForEachOther) {
  expect_flaw(Flaw::deadlock, "can never run", {.in_place = true}, [](Schedule& s) {
    s.step().read(s.input()).to_all_others().lend();
    s.step().from_all(s.input()).write(s.output());
  });
}

TEST(Checker, RejectsAFirstLaneThatWaitsForTheSecond) {
  expect_flaw(Flaw::race, "on a later lane", {Collective::broadcast}, [](Schedule& s) {
    Schedule other = s.on_lane(Lane::second);
    if (s.rank() == 0) other.step().read(s.input()).write(s.output()).to(1);
    if (s.rank() == 1) other.step().from(0).write(s.output());
    if (s.rank() == 1) s.step().read(s.output()).to(2);
    if (s.rank() == 2) s.step().from(1).write(s.output());
  });
}

TEST(Checker, RejectsAnInputReadAfterItWasOverwritten) {
  expect_flaw(Flaw::race, "overwritten", {.ranks = 2, .in_place = true}, [](Schedule& s) {
    if (s.rank() == 1) s.step().read(s.input()).to(0);
    s.step().from_all(s.input()).write(s.output());
    if (s.rank() == 0) s.step().read(s.input()).to(1);
  });
}

TEST(Checker, RejectsAReadOfScratchThatNothingWrote) {
  expect_flaw(Flaw::race, "nothing has written", {},
              [](Schedule& s) { s.step().read(s.scratch(s.input())).write(s.output()); });
}

TEST(Checker, RejectsBlocksThatPartlyOverlap) {
  expect_flaw(Flaw::race, "partly overlaps", {}, [](Schedule& s) {
    s.step().read(s.input()).write(s.output());
    s.step().read(s.output().part(1, 2)).to(s.ahead(1));
  });
}

TEST(Checker, RejectsMessagesOfTheWrongSizeAndPeersThatDoNotExist) {
  expect_flaw(Flaw::malformed, "other counts", {}, [](Schedule& s) {
    s.step().read(s.input().part(0, 2)).to(s.ahead(1));
    s.step().from(s.behind(1)).write(s.output());
  });
  expect_flaw(Flaw::malformed, "names rank 3", {}, [](Schedule& s) { s.step().read(s.input()).to(3); });
}

}  // namespace
}  // namespace mullion::detail
