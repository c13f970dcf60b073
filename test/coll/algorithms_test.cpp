#include <list>

#include "test/coll/forced.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

using detail::Algorithm;

// Enough for more rounds than may be in flight, where a block is the whole buffer or half of it.
constexpr std::size_t whole_buffer_words = 660001;
constexpr std::size_t block_words = 66001;

void expect_all_right(std::span<Word> memory) {
  const Team& team = world();
  int turn = 0;
  for (const Algorithm& algorithm : detail::catalogue()) {
    const Collective collective = algorithm.collective;
    const bool is_one_block =
        collective == Collective::broadcast || collective == Collective::reduce || collective == Collective::allreduce;
    for (const std::size_t count :
         {std::size_t{2}, std::size_t{700}, is_one_block ? whole_buffer_words : block_words}) {
      for (const bool in_place : {false, true}) {
        if (count > 700 && in_place == memory.empty()) continue;  // the largest runs once in each test
        const Case call{collective, count, detail::traits_of(collective).rooted ? ++turn % team.size() : 0, in_place};
        const Model model{call, team.rank(), team.size(), memory};
        engine_of(team).wait(start(team, call, model.input(), model.output(), algorithm.recipe));
        EXPECT_TRUE(model.is_right()) << algorithm.name;
      }
    }
  }
}

TEST(Algorithms, EachIsRightOnOrdinaryBuffers) { expect_all_right({}); }

TEST(Algorithms, EachIsRightOnRegions) {
  const auto ranks = static_cast<std::size_t>(world().size());
  const auto region = region_for_models(world(), std::max(block_words, whole_buffer_words / ranks + 1));
  if (!region) GTEST_SKIP() << needs_windows;
  expect_all_right(region->local());
}

TEST(Algorithms, QueuedCallsRunInOrderAndBeforeADirectOne) {
  const Team& team = world();
  std::list<Model> models;
  for (std::size_t i = 0; i < 40; ++i) {
    const Case call{all_collectives[i % all_collectives.size()], i * i * 3};
    const Model& model = models.emplace_back(call, team.rank(), team.size());
    start(team, call, model.input(), model.output());
  }
  barrier(team);
  for (const Model& model : models) EXPECT_TRUE(model.is_right());
}

TEST(Algorithms, AWaitOnOneTeamAdvancesTheQueueOfAnother) {
  const Team other{MPI_COMM_WORLD};
  const Case call{Collective::allreduce, whole_buffer_words};
  const Model model{call, other.rank(), other.size()};
  const std::uint64_t number = start(other, call, model.input(), model.output());
  if (other.rank() == 0) engine_of(other).wait(number);  // which needs the ranks that are in the barrier
  barrier(world());
  engine_of(other).wait(number);
  EXPECT_TRUE(model.is_right());
}

}  // namespace
}  // namespace mullion::test
