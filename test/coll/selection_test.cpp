#include "coll/selection.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "coll/algorithms/catalogue.hpp"
#include "rma/channel/board.hpp"

namespace mullion::detail {
namespace {

const Algorithm* find(Schedule::Recipe recipe) {
  const auto found = std::ranges::find(catalogue(), recipe, &Algorithm::recipe);
  return found == catalogue().end() ? nullptr : &*found;
}

TEST(Selection, PicksAnAlgorithmOfTheRightCollectiveAndHasAUseForEach) {
  std::vector<const Algorithm*> picked;
  for (const Shape& shape : {Shape::blocked(2, 2), Shape::blocked(8, 8), Shape::blocked(128, 128),
                             Shape::blocked(64, 1), Shape::blocked(1024, 32)}) {
    for (std::size_t index = 0; index < collective_traits.size(); ++index) {
      for (std::size_t bytes = 1; bytes < std::size_t{1} << 40U; bytes *= 4) {
        picked.push_back(find(select_algorithm(static_cast<Collective>(index), shape, bytes)));
        ASSERT_NE(picked.back(), nullptr);
        EXPECT_EQ(index_of(picked.back()->collective), index);
      }
    }
  }
  for (const Algorithm& algorithm : catalogue()) {
    EXPECT_GT(std::ranges::count(picked, &algorithm), 0) << to_string(algorithm.collective) << " " << algorithm.name;
  }
}

TEST(Selection, GivesEveryReductionThatMayGoDirectTheLinearAlgorithm) {
  for (int ranks = 2; ranks <= Board::most_ranks; ++ranks) {
    const Shape shape = Shape::blocked(ranks, ranks);
    for (const Collective collective : {Collective::reduce, Collective::allreduce, Collective::reduce_scatter}) {
      EXPECT_EQ(find(select_algorithm(collective, shape, direct_limit(collective, shape) - 1))->name, "linear");
    }
  }
}

}  // namespace
}  // namespace mullion::detail
