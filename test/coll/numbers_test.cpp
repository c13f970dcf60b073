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
      if (!detail::traits_of(algorithm.collective).reduces || detail::is_scan(algorithm.collective)) continue;
      std::vector<T> output(algorithm.collective != Collective::reduce || team.rank() == 0 ? count : 0);
      const std::span<T> given = has_all(detail::traits_of(algorithm.collective).input) ? input : block;
      const Layout layout{std::vector(static_cast<std::size_t>(team.size()), count)};
      const int radix = 2 + static_cast<int>(count + static_cast<std::size_t>(algorithm.number)) % 3;
      run_forced<T>(team, {&algorithm, radix}, given, output, {.op = {op}, .input_layout = &layout});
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

TEST(EveryRadix, DividesAnAverageOnce) {
  const Team& team = world();
  const Layout layout{std::vector(static_cast<std::size_t>(team.size()), 2)};
  std::vector<double> input(layout.total(), 2.0 * team.rank() + 1);
  for (const detail::Algorithm& algorithm : detail::catalogue()) {
    const detail::CollectiveTraits& traits = detail::traits_of(algorithm.collective);
    for (int radix = 2; traits.reduces && !detail::is_scan(algorithm.collective) && radix <= team.size() + 1; ++radix) {
      std::vector<double> output(algorithm.collective != Collective::reduce || team.rank() == 0 ? 2 : 0);
      run_forced<double>(team, {&algorithm, radix}, std::span{input}.first(has_all(traits.input) ? input.size() : 2),
                         output, {.op = {Op::avg}, .input_layout = &layout});
      EXPECT_THAT(output, testing::Each(team.size())) << algorithm.name << " with radix " << radix;
    }
  }
}

TEST(Numbers, Int16SumsWrapAlikeInVectorsAndTails) {
  expect_everywhere<std::int16_t>(30000, Op::sum, static_cast<std::int16_t>(30000 * world().size()));
}

TEST(Numbers, UnsignedTypesKeepTheirOrder) {
  constexpr std::uint64_t top = std::uint64_t{1} << 63U;
  expect_everywhere<std::uint64_t>(is_last() ? top : 1, Op::max, top);
  expect_everywhere<std::uint32_t>(is_last() ? 1U << 31U : 1, Op::max, 1U << 31U);
  expect_everywhere<std::uint8_t>(is_last() ? 128 : 1, Op::min, world().size() > 1 ? 1 : 128);
}

TEST(Numbers, OneRanksNanReachesAll) {
  const float mine = world().rank() == world().size() / 2 ? std::numeric_limits<float>::quiet_NaN() : 1.0F;
  for (const Op op : {Op{Op::min}, Op{Op::max}})
    for_every_reduction(mine, op, [](float value) { return std::isnan(value); });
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

TEST(Numbers, AScaledSumIsScaledOnceAndBeforeItIsRounded) {
  expect_everywhere(3.0, Op::scaled_sum(0.25), 0.75 * ranks());
  expect_everywhere(Float16{60000.0F}, Op::scaled_sum(1.0 / 16), Float16{3750 * ranks()});
}

TEST(Numbers, AScanOfSixteenBitFloatsIsRoundedOnceOnEachRank) {
  const BFloat16 mine{world().rank() == 0 ? 256.0F : 1.0F};
  const auto rounded = [](int sum) { return static_cast<float>(BFloat16{static_cast<float>(sum)}); };
  for (const detail::Algorithm& algorithm : detail::catalogue()) {
    if (!detail::is_scan(algorithm.collective)) continue;
    std::array values{mine};
    run_forced<BFloat16>(world(), {&algorithm}, values, values, {}, true);
    const int last = std::max(world().rank() - (algorithm.collective == Collective::exscan ? 1 : 0), 0);
    EXPECT_EQ(static_cast<float>(values[0]), rounded(256 + last)) << algorithm.name;
  }
}

TEST(Numbers, AnExactSumIsTheSameHoweverItsElementsAreSpread) {
  const std::array values{1e8F, 1.0F, -1e8F, 1.0F};
  for (int way = 0; way < 12; ++way) {
    std::vector<float> mine;
    for (int i = 0; const float value : values) {
      if ((++i * way + way / 4) % world().size() == world().rank()) mine.push_back(value);
    }
    EXPECT_EQ(exact_sum(world(), mine), 2);
  }
  EXPECT_EQ(exact_sum(world(), 0.1), 0.1 * world().size());
}

}  // namespace
}  // namespace mullion::test
