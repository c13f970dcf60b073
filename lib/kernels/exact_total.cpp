#include "lib/kernels/exact_total.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "lib/shape.hpp"

namespace mullion::detail {
namespace {

// IEEE 754's fields.
template <class T>
struct Fields {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr unsigned fraction_bits = std::numeric_limits<T>::digits - 1;
  static constexpr std::size_t exponents = 2 * std::numeric_limits<T>::max_exponent;

  explicit Fields(T value)
      : sign_and_exponent(std::bit_cast<Bits>(value) >> fraction_bits),
        significand((std::bit_cast<Bits>(value) & ((Bits{1} << fraction_bits) - 1)) |
                    std::uint64_t{sign_and_exponent % exponents != 0} << fraction_bits) {}

  std::size_t sign_and_exponent;
  std::uint64_t significand;
};

constexpr std::uint64_t digit_mask = 0xffffffffU;

}  // namespace

// Many values are first added as integers, in a bin for each sign and exponent: Neal's large superaccumulator.
template <std::floating_point T>
ExactTotal<T>::ExactTotal(std::span<const T> values) {
  constexpr std::size_t bin_count = 2 * Fields<T>::exponents;
  if (values.size() < bin_count / 4) {
    for (const T value : values) add(Fields{value}.sign_and_exponent, Fields{value}.significand);
  } else {
    std::vector<std::uint64_t> bins(bin_count);
    for (const T value : values) {
      const auto [bin, significand] = Fields{value};
      if ((bins[bin] += significand) >> 63U != 0) [[unlikely]] {
        add(bin, std::exchange(bins[bin], 0));
        carry();
      }
    }
    for (std::size_t bin = 0; bin < bin_count; ++bin) {
      if (bins[bin] != 0) add(bin, bins[bin]);
    }
  }
  carry();

  if (words_[infinities] + words_[negative_infinities] > 0) {
    words_[nans] = std::ranges::any_of(values, [](T value) { return std::isnan(value); }) ? 1 : 0;
  }
  const bool all_minus_zero = std::ranges::all_of(values, [](T value) { return value == 0 && std::signbit(value); });
  if (!values.empty()) words_[all_minus_zero ? minus_zeros_alone : other_values] = 1;
}

template <std::floating_point T>
void ExactTotal<T>::add(std::size_t sign_and_exponent, std::uint64_t significands) {
  const bool negative = sign_and_exponent >= Fields<T>::exponents;
  const std::size_t exponent = sign_and_exponent % Fields<T>::exponents;
  if (exponent == Fields<T>::exponents - 1) {  // or a NaN, which the constructor looks for
    words_[negative ? negative_infinities : infinities] = 1;
    return;
  }
  const std::size_t place = std::max<std::size_t>(exponent, 1) - 1;
  const std::uint64_t above = significands >> (32 - place % 32);
  const std::array<std::uint64_t, 3> digits{significands << place % 32 & digit_mask, above & digit_mask, above >> 32U};
  for (std::size_t i = 0; i < digits.size(); ++i) {
    words_[place / 32 + i] += (negative ? -1 : 1) * static_cast<std::int64_t>(digits[i]);
  }
}

// Leaves the sign in the last digit, and 32 bits in each of the others.
template <std::floating_point T>
void ExactTotal<T>::carry() {
  for (std::size_t i = 0; i + 1 < digit_count; ++i) {
    words_[i + 1] += words_[i] >> 32U;
    words_[i] &= std::int64_t{digit_mask};
  }
}

template <std::floating_point T>
T ExactTotal<T>::rounded() const {
  if (words_[nans] > 0 || (words_[infinities] > 0 && words_[negative_infinities] > 0)) return Limits::quiet_NaN();
  if (words_[infinities] > 0) return Limits::infinity();
  if (words_[negative_infinities] > 0) return -Limits::infinity();

  ExactTotal magnitude = *this;
  const std::span digits = std::span{magnitude.words_}.first(digit_count);
  magnitude.carry();
  const bool negative = digits.back() < 0;
  if (negative) {
    for (std::int64_t& digit : digits) digit = -digit;
    magnitude.carry();
  }

  std::size_t used = digit_count;
  while (used > 0 && digits[used - 1] == 0) --used;
  if (used == 0) return words_[minus_zeros_alone] > 0 && words_[other_values] == 0 ? -T{} : T{};
  const auto bit = [&](int place) { return static_cast<std::uint64_t>(digits[at(place / 32)] >> place % 32) & 1U; };
  const int length = 32 * static_cast<int>(used) - std::countl_zero(static_cast<std::uint32_t>(digits[used - 1]));
  const int dropped = std::max(length - Limits::digits, 0);

  std::uint64_t kept = 0;
  for (int place = length - 1; place >= dropped; --place) kept = kept << 1U | bit(place);
  if (dropped > 0 && bit(dropped - 1) != 0) {
    bool rounds_up = kept % 2 != 0;
    for (int place = dropped - 2; place >= 0 && !rounds_up; --place) rounds_up = bit(place) != 0;
    kept += rounds_up ? 1 : 0;
  }
  const T result = std::ldexp(static_cast<T>(kept), dropped + Limits::min_exponent - Limits::digits);
  return negative ? -result : result;
}

template class ExactTotal<float>;
template class ExactTotal<double>;

}  // namespace mullion::detail
