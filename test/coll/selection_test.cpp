#include <algorithm>
#include <random>

#include "coll/select/defaults.hpp"
#include "coll/select/selector.hpp"
#include "rma/channel/board.hpp"
#include "test/fuzz/tuning.hpp"
#include "test/support/model.hpp"
#include "test/support/schedules.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using detail::Selector;
using detail::Shape;

detail::Selection select(std::string_view tune, Collective collective, std::size_t bytes, int ranks = 8) {
  const Shape shape = Shape::blocked(ranks, ranks);
  return Selector{shape, {.tune = std::string{tune}}}.select(collective, bytes);
}

std::string_view chosen(std::string_view tune, Collective collective, std::size_t bytes = 8, int ranks = 8) {
  return select(tune, collective, bytes, ranks).algorithm->name;
}

TEST(Selection, HasADefaultOfTheRightCollectiveForEveryCall) {
  for (const Shape& shape : {Shape::blocked(1, 1), Shape::blocked(7, 7), Shape::blocked(128, 128),
                             Shape::blocked(63, 1), Shape::blocked(1024, 32)}) {
    for (std::size_t index = 0; index < detail::collective_traits.size(); ++index) {
      const auto collective = static_cast<Collective>(index);
      for (std::size_t bytes = 1; bytes < std::size_t{1} << 40U; bytes *= 4) {
        const detail::Algorithm& algorithm = *Selector{shape, {}}.select(collective, bytes).algorithm;
        EXPECT_TRUE(algorithm.collective == collective && algorithm.serves(shape.size()));
      }
    }
  }
}

TEST(Selection, TwoRanksShareTheWorkOfAnAllreduceOnlyWhereItPaysForASecondExchange) {
  EXPECT_EQ(chosen("", Collective::allreduce, 4100, 2), "linear");
  EXPECT_EQ(chosen("", Collective::allreduce, 32768, 2), "linear");
  EXPECT_EQ(chosen("", Collective::allreduce, 32772, 2), "two_shot");
}

TEST(Selection, SpreadsALargeReductionOverEachNodesRanksAndGivesASmallOneToItsLeader) {
  for (const Shape& shape :
       {Shape::blocked(4, 2), Shape::blocked(7, 4), Shape::blocked(128, 32), Shape::blocked(4096, 64, 8)}) {
    for (const Collective collective : {Collective::reduce, Collective::allreduce}) {
      EXPECT_EQ(Selector(shape, {}).select(collective, 8).algorithm->name, "hierarchical") << shape.size();
      EXPECT_EQ(Selector(shape, {}).select(collective, 1U << 26U).algorithm->name, "rails") << shape.size();
    }
  }
}

// By the schedules themselves, and not by their formulas.
TEST(Selection, NoSmallCallOnALargeNodeHasManyReadersOfALineOrManyLinesToRead) {
  using enum Collective;
  for (const Shape& shape : {Shape::blocked(128, 128), Shape::blocked(128, 128, 8, 32),
                             Shape::blocked(256, 256, 16, 64), Shape::blocked(256, 128, 8, 32)}) {
    for (const Collective collective : {barrier, broadcast, reduce, allreduce, scan, reduce_scatter, reduce_scatterv,
                                        allgather, allgatherv, alltoall}) {
      for (const std::size_t bytes : {8U, 40U, 64U, 512U, 4096U}) {
        const detail::CollectiveTraits& traits = detail::traits_of(collective);
        if (bytes > 8 && (has_all(traits.input) || collective == barrier)) continue;
        const std::size_t blocks = traits.counts == detail::Counts::known_to_all ? detail::at(shape.size()) : 1;
        const detail::Algorithm& algorithm = *Selector{shape, {}}.select(collective, bytes * blocks).algorithm;
        std::vector<int> messages(detail::at(shape.size()));
        const Messages call{algorithm, shape, bytes};
        for (const Messages::Message& message : call.all()) {
          ++messages[detail::at(message.from)];
          ++messages[detail::at(message.to)];
        }
        // An allgather's leader hears from each of its node's ranks.
        const bool has_leaders = algorithm.name == "hierarchical" && traits.output == detail::Extent::all;
        EXPECT_LE(std::ranges::count_if(messages, [](int count) { return count > 64; }),
                  has_leaders ? shape.nodes() : 0)
            << to_string(collective) << " by " << algorithm.name << " of " << bytes;
      }
    }
  }
}

TEST(Selection, ALargeNodesCallsOfAFewKibibytesCrossBetweenCachesAsATreeDoes) {
  using enum Collective;
  const Shape shape = Shape::blocked(128, 128, 8, 32);
  for (const auto& [collective, ways] : {std::pair{broadcast, 1}, {reduce, 1}, {allreduce, 2}}) {
    const Messages call{*Selector{shape, {}}.select(collective, 2048).algorithm, shape, 2048};
    const auto crossings = [&](int ranks_together) {
      return std::ranges::count_if(call.all(), [&](const Messages::Message& message) {
        return message.from / ranks_together != message.to / ranks_together;
      });
    };
    EXPECT_EQ(crossings(8), 15 * ways) << to_string(collective);
    EXPECT_EQ(crossings(32), 3 * ways) << to_string(collective);
  }
}

TEST(Model, CountsTheLinesThatARankReadsAndTheReadersOfOne) {
  const auto counts = [](Collective collective, std::string_view name, std::size_t bytes) {
    const detail::Estimate::Totals cost = predict(algorithm_called(collective, name), Shape::blocked(128, 128), bytes);
    return std::pair{cost.lines, cost.readers};
  };
  EXPECT_EQ(counts(Collective::barrier, "linear", 0), std::pair(127.0, 1.0));
  EXPECT_EQ(counts(Collective::barrier, "dissemination", 0), std::pair(7.0, 1.0));
  EXPECT_EQ(counts(Collective::allreduce, "linear", 640), std::pair(127.0 * 11, 127.0));
  EXPECT_EQ(counts(Collective::reduce, "linear", 640), std::pair(127.0 * 11, 1.0));
  EXPECT_EQ(counts(Collective::broadcast, "linear", 640), std::pair(127.0 + 10, 127.0)) << "receipts count too";
  EXPECT_EQ(predict(algorithm_called(Collective::allgather, "rails"), Shape::blocked(1024, 256), 64).readers, 255);
}

TEST(Selection, ADefaultAllreducePlanStaysSmallOnTheLargestTeams) {
  for (const Shape& shape : {Shape::blocked(131072, 1), Shape::blocked(131072, 128, 8)}) {
    for (std::size_t bytes = 8; bytes < std::size_t{1} << 40U; bytes *= 8) {
      const detail::Algorithm& algorithm = *Selector{shape, {}}.select(Collective::allreduce, bytes).algorithm;
      std::size_t pieces = 0;
      for (const detail::Step& step :
           detail::Schedule::build(algorithm.recipe, shape, 0, {Collective::allreduce, bytes})) {
        pieces += step.sources.size() + step.target.size() + step.receivers.size();
      }
      EXPECT_LT(pieces, 1024U) << algorithm.name << " for " << bytes;
    }
  }
}

TEST(Selection, ANeighbourhoodPlanHasOnlyItsEdgesOnTheLargestTeams) {
  const Shape shape = Shape::blocked(131072, 128, 8);
  const auto grid = detail::Neighbors::cartesian(77, shape.size(), std::array{32, 64, 64}, std::array{1, 1, 1});
  for (const auto& [collective, sends] :
       {std::pair{Collective::neighbor_allgather, 1U}, {Collective::neighbor_alltoall, 6U}}) {
    const detail::Problem problem{.collective = collective, .count = 8, .neighbors = grid, .received_count = 8};
    EXPECT_EQ(Selector(shape, {}).select(collective, 1).algorithm->plan(shape, 77, problem).steps.size(), sends + 6);
  }
}

TEST(Selection, GivesEveryReductionThatMayGoDirectTheLinearAlgorithm) {
  for (int ranks = 2; ranks <= detail::Board::most_ranks; ++ranks) {
    const Shape shape = Shape::blocked(ranks, ranks);
    for (const Selector& selector : {Selector{shape, {}}, Selector{shape, {.tune = "100-1k:@knomial"}}}) {
      for (const Collective collective : {Collective::reduce, Collective::allreduce, Collective::reduce_scatter}) {
        EXPECT_EQ(selector.select(collective, selector.direct_limit(collective) - 1).algorithm->name, "linear");
      }
    }
  }
}

TEST(Tuning, NumbersAreUccs) {
  const auto names = [](Collective collective, std::initializer_list<int> numbers) {
    std::string all;
    for (const int number : numbers) all += std::string{chosen("@" + std::to_string(number), collective)} + " ";
    return all;
  };
  EXPECT_EQ(names(Collective::allgather, {0, 1, 2, 3, 4, 5, 6}), "knomial ring neighbor bruck sparbit linear batched ");
  EXPECT_EQ(names(Collective::allgatherv, {0, 1}), "ring knomial ");
  EXPECT_EQ(names(Collective::allreduce, {0, 1, 2, 3, 4}), "knomial sra_knomial sliding_window dbt ring ");
  EXPECT_EQ(names(Collective::alltoall, {0, 1, 2}), "pairwise bruck onesided ");
  EXPECT_EQ(names(Collective::alltoallv, {0, 1, 2}), "pairwise hybrid onesided ");
  EXPECT_EQ(names(Collective::reduce_scatterv, {0}), "ring ");
  EXPECT_EQ(names(Collective::broadcast, {0, 1, 2}), "knomial sag_knomial dbt ");
  EXPECT_EQ(names(Collective::reduce, {0, 1, 2}), "knomial dbt srg ");
  EXPECT_EQ(names(Collective::reduce_scatter, {0, 1}), "ring knomial ");
  EXPECT_EQ(chosen("allgather:@linear_batched", Collective::allgather), "batched");
}

TEST(Tuning, SizesAreInclusiveAndTheFirstOfEqualRulesWins) {
  const char* const tune = "allreduce:0-4k:@knomial#allreduce:4k-inf:@1";
  EXPECT_EQ(chosen(tune, Collective::allreduce, 4096), "knomial");
  EXPECT_EQ(chosen(tune, Collective::allreduce, 4097), "sra_knomial");
  EXPECT_EQ(chosen(tune, Collective::reduce), "linear");
  EXPECT_EQ(chosen("0-4k,1m-inf:@ring", Collective::allgather, 512), "ring") << "all eight blocks count";
  EXPECT_EQ(chosen("0-4k,1m-inf:@ring", Collective::allgather, 513), "linear");
  EXPECT_EQ(chosen("0-4k,1m-inf:@ring", Collective::allgather, 131072), "ring");
}

TEST(Tuning, FieldsComeInAnyOrderAndAsPeopleTypeThem) {
  for (const char* tune : {"bcast:@dbt", "gather:@0\rbcast:@dbt", "@DBT:Host,CUDA:inf:Reduce,BCast:[2,8-16]:0-1KB",
                           " \"broadcast : @ 2 # \"\r\n", "\uFEFFgather:@0\r\n\r\nbcast:[ 8 - inf ]:@dbt:"}) {
    EXPECT_EQ(chosen(tune, Collective::broadcast), "dbt") << tune;
  }
  for (const char* tune : {"bcast:cuda,rocm:@dbt", "bcast:[2,9-16]:@dbt", "bcast:inf", "none", "#"}) {
    EXPECT_EQ(chosen(tune, Collective::broadcast), "linear") << tune;
  }
}

TEST(Tuning, TheBestScoreThatCanServeWins) {
  const char* const tune = "allgather:5:@ring#allgather:inf:@neighbor#allgather:@bruck";
  EXPECT_EQ(chosen(tune, Collective::allgather, 8, 8), "neighbor");
  EXPECT_EQ(chosen(tune, Collective::allgather, 8, 7), "bruck");
  EXPECT_EQ(chosen("allgather:@neighbor", Collective::allgather, 8, 7), "linear");
  EXPECT_EQ(chosen("alltoall:@pairwise:0#@hierarchical:0", Collective::alltoall), "bruck");
  EXPECT_EQ(chosen("fanin:@0:0", Collective::fanin, 0), "knomial") << "there is no other";
}

TEST(Tuning, ParametersGoWithTheirAlgorithm) {
  const char* const tune = "reduce:@srg:Radix = 8#reduce:@knomial:radix=2#slice=16k";
  EXPECT_EQ(select(tune, Collective::reduce, 8).radix, 8);
  EXPECT_EQ(select(tune, Collective::reduce, 8).slice_bytes, 16384U);
  EXPECT_EQ(select(tune, Collective::gather, 8).radix, 4);
  EXPECT_EQ(select("alltoall:@2:Via=GET", Collective::alltoall, 8).access, detail::Access::get);
}

TEST(Tuning, ABadStringNamesItsFieldAndTheChoices) {
  const auto expect_refusal = [](const std::string& tune, const std::string& pattern) {
    expect_error(ErrorCode::bad_setting, pattern, [&] { Settings{}.set("tune", tune); });
  };
  expect_refusal("@0#allreduce:@rign",
                 R"(rule 2, field "@rign": allreduce has no such .* @knomial \(0\), @sra_knomial \(1\))");
  expect_refusal("alreduce:@0", "\"alreduce\" is not a collective; use barrier, broadcast");
  expect_refusal("@99", "no collective has such an algorithm; use @knomial");
  expect_refusal("host,gpu", "\"gpu\" is not a memory type");
  expect_refusal("4k", "ranges of bytes");
  expect_refusal("8k-4k", "ends before it starts");
  expect_refusal("[2,x]", "team sizes in brackets");
  expect_refusal("@0:@1", "has an algorithm already");
  expect_refusal("radix=1", "from 2 to 64");
  expect_refusal("slice=8", "at least 64");
  expect_refusal("depth=2", "radix=, slice= or via=");
  expect_refusal("via=post", "via=put or via=get");
  expect_refusal(std::string(70000, '#'), "70000 characters");
}

TEST(Tuning, RandomStringsParseOrAreRefused) {
  const std::array words{
      "allreduce", "bcast", ":",    ":",    "#",      ",",      "-", "@", "[",  "]",    "0",
      "4k",        "inf",   "ring", "host", "radix=", "slice=", "3", " ", "\"", "\xff", "99999999999999999999",
      "1e400"};
  std::mt19937 random;
  int parsed = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string tune;
    for (auto length = random() % 7; length > 0; --length) tune += words[random() % words.size()];
    parsed += try_tuning(tune) ? 1 : 0;
  }
  EXPECT_GT(parsed, 3000);
}

}  // namespace
}  // namespace mullion::test
