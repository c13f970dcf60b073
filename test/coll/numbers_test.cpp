#include <cmath>
#include <limits>

#include "test/coll/forced.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

// Every rank's elements are `mine`. Checks the result of every reducing algorithm, and of the defaults.
template <class T, class Check>
void for_every_reduction(T mine, Op op, Check is_right) {
  const Team& team = world();
  for (const std::size_t count : {3U, 1100U}) {
    std::vector<T> input(count * static_cast<std::size_t>(team.size()), mine);
    const std::span<T> block = std::span{input}.first(count);
    for (const detail::Algorithm& algorithm : detail::catalogue()) {
      if (!detail::traits_of(algorithm.collective).reduces) continue;
      std::vector<T> output(algorithm.collective != Collective::reduce || team.rank() == 0 ? count : 0);
      const std::span<T> given = algorithm.collective == Collective::reduce_scatter ? input : block;
      engine_of(team).wait(start<T>(team, {algorithm.collective}, given, output, algorithm.recipe, op));
      EXPECT_TRUE(std::ranges::all_of(output, is_right)) << to_string(algorithm.collective) << " " << algorithm.name;
    }
    allreduce(team, inplace(block), op);
    EXPECT_TRUE(std::ranges::all_of(block, is_right)) << "the default for " << count;
  }
}

template <class T>
void expect_everywhere(T mine, Op op, T expected) {
  for_every_reduction(mine, op, [&](T value) { return value == expected; });
}

float ranks() { return static_cast<float>(world().size()); }
bool is_last() { return world().rank() == world().size() - 1; }

TEST(Numbers, Bfloat16AccumulatesInFloatAndIsRoundedOnce) {
  const BFloat16 mine{is_last() ? 256.0F : 1.0F};  // 256 + 1 is 256 in bfloat16
  expect_everywhere(mine, Op::sum, BFloat16{255 + ranks()});
  expect_everywhere(mine, Op::avg, BFloat16{(255 + ranks()) / ranks()});
}

TEST(Numbers, Float16AverageDoesNotOverflow) { expect_everywhere(Float16{60000.0F}, Op::avg, Float16{60000.0F}); }

TEST(Numbers, AnAverageIsDividedOnce) { expect_everywhere(2.0 * world().rank() + 1, Op::avg, double{ranks()}); }

TEST(Numbers, UnsignedTypesKeepTheirOrder) {
  constexpr std::uint64_t top = std::uint64_t{1} << 63U;
  expect_everywhere<std::uint64_t>(is_last() ? top : 1, Op::max, top);
  expect_everywhere<std::uint8_t>(is_last() ? 128 : 1, Op::min, world().size() > 1 ? 1 : 128);
}

TEST(Numbers, OneRanksNanReachesAll) {
  const float mine = world().rank() == world().size() / 2 ? std::numeric_limits<float>::quiet_NaN() : 1.0F;
  for_every_reduction(mine, Op::min, [](float value) { return std::isnan(value); });
}

TEST(Numbers, AllRanksGetTheSameBitsOnEveryTransport) {
  const Team by_message{MPI_COMM_WORLD, {.transport = Transport::message}};
  const auto size = static_cast<std::size_t>(world().size());
  for (const std::size_t count : {7U, 300U, 40000U}) {
    std::vector<float> input(count * size);
    for (std::size_t i = 0; i < input.size(); ++i) {
      input[i] = std::ldexp(1 / static_cast<float>(i % 97 + 3), (world().rank() * 7 + static_cast<int>(i % 5)) % 11);
    }
    const auto results_on = [&](const Team& team) {
      std::vector<std::vector<float>> results(3, std::vector<float>(count));
      allreduce(team, std::span{input}.first(count), results[0], Op::sum);
      reduce(team, std::span{input}.first(count), results[1], Op::sum, team.size() / 2);
      reduce_scatter(team, input, results[2], Op::sum);
      return results;
    };
    const auto results = results_on(world());
    EXPECT_TRUE(results == results_on(by_message)) << count;
    std::vector<float> first = results[0];
    broadcast(world(), first, 0);
    EXPECT_TRUE(first == results[0]) << count;
  }
}

}  // namespace
}  // namespace mullion::test
