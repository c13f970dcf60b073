#include <gtest/gtest.h>
#include <mullion/float16.hpp>

#include <cmath>
#include <limits>

namespace mullion {
namespace {

TEST(Float16, EveryFiniteValueIsWhatItsFieldsSay) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const int exponent = bits / 1024;
    const float expected =
        std::ldexp(static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
    ASSERT_EQ(float{Float16::from_bits(static_cast<std::uint16_t>(bits))}, expected) << bits;
    ASSERT_EQ(float{Float16::from_bits(static_cast<std::uint16_t>(bits + 0x8000))}, -expected) << bits;
  }
}

template <class T>
void expect_rounding_to_nearest_even(int finite_values) {
  for (int bits = 0; bits + 1 < finite_values; ++bits) {
    const float low = T::from_bits(static_cast<std::uint16_t>(bits));
    const float high = T::from_bits(static_cast<std::uint16_t>(bits + 1));
    const float middle = low + (high - low) / 2;
    ASSERT_EQ(T{low}.bits(), bits);
    ASSERT_EQ(T{std::nextafter(middle, low)}.bits(), bits);
    ASSERT_EQ(T{middle}.bits(), bits + bits % 2);
    ASSERT_EQ(T{-std::nextafter(middle, high)}.bits(), 0x8000 + bits + 1);
  }
}

TEST(Float16, RoundsToNearestEven) { expect_rounding_to_nearest_even<Float16>(0x7c00); }

TEST(BFloat16, RoundsToNearestEven) { expect_rounding_to_nearest_even<BFloat16>(0x7f80); }

TEST(Float16, OverflowsToInfinity) {
  EXPECT_EQ(float{Float16{65519.0F}}, 65504.0F);
  EXPECT_EQ(float{Float16{65520.0F}}, std::numeric_limits<float>::infinity());
  EXPECT_EQ(float{Float16{-1e30F}}, -std::numeric_limits<float>::infinity());
}

TEST(Float16, NanStaysNanEvenWithOnlyLowBitsSet) {
  const auto nan = std::bit_cast<float>(0x7f800001U);
  EXPECT_TRUE(std::isnan(float{Float16{nan}}));
  EXPECT_TRUE(std::isnan(float{BFloat16{nan}}));
}

}  // namespace
}  // namespace mullion
