#include "lib/kernels/exact_total.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace mullion::detail {
namespace {

template <class T>
T total_of(const std::vector<T>& values) {
  return ExactTotal<T>{values}.rounded();
}

// Two numbers have a correctly rounded sum in hardware. Others that cancel, few or many, must not change it.
template <class T, class Bits>
void expect_sums_of_two() {
  std::mt19937_64 random;
  const auto any_finite = [&] {
    T value = NAN;
    while (!std::isfinite(value)) value = std::bit_cast<T>(static_cast<Bits>(random() >> (random() % 8 == 0 ? 12 : 0)));
    return value;
  };
  for (int round = 0; round < 3000; ++round) {
    const T a = any_finite();
    const T b = round % 3 == 0 ? any_finite()
                               : std::ldexp(a, -static_cast<int>(random() % 60)) * (round % 2 == 0 ? T{1} : T{-0.75});
    std::vector<T> values{a, b};
    for (int i = 0; i < (round % 100 == 0 ? 5000 : 3); ++i) {
      const T other = i % 2 == 0 ? any_finite() : a;
      values.insert(values.end(), {other, -other});
    }
    std::ranges::shuffle(values, random);
    ASSERT_EQ(total_of(values), a + b) << a << " + " << b;

    const std::size_t cut = random() % values.size();
    ExactTotal<T> first{std::span{values}.first(cut)};
    ExactTotal<T> second{std::span{values}.subspan(cut)};
    std::ranges::transform(first.words(), second.words(), first.words().begin(), std::plus{});
    ASSERT_EQ(first.rounded(), a + b);
  }
}

TEST(ExactTotals, RoundAsOneAdditionDoes) {
  expect_sums_of_two<float, std::uint32_t>();
  expect_sums_of_two<double, std::uint64_t>();
}

TEST(ExactTotals, BreakATieByTheSmallestTerm) {
  EXPECT_EQ(total_of<double>({1, 0x1p-53}), 1);
  EXPECT_EQ(total_of<double>({1, 0x1p-53, 0x1p-1074}), 1 + 0x1p-52);
  EXPECT_EQ(total_of<float>({-1, -0x1p-24F, -0x1p-149F}), -1 - 0x1p-23F);
}

TEST(ExactTotals, HandleOverflowAndSpecialValues) {
  constexpr double most = std::numeric_limits<double>::max();
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(total_of<double>({most, most, -most}), most);
  EXPECT_EQ(total_of(std::vector(100000, -most)), -infinity);
  EXPECT_EQ(total_of(std::vector(100000, infinity)), infinity);
  EXPECT_TRUE(std::isnan(total_of<double>({infinity, -infinity})));
  EXPECT_TRUE(std::isnan(total_of<double>({1, NAN})));
  EXPECT_TRUE(std::signbit(total_of<double>({-0.0, -0.0})));
  EXPECT_FALSE(std::signbit(total_of<double>({-0.0, 1, -1})));
  EXPECT_FALSE(std::signbit(total_of<double>({})));
}

}  // namespace
}  // namespace mullion::detail
