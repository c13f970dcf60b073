#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>

namespace mullion::detail {

/// A sum of floats or doubles, without rounding: a fixed-point number wide enough for any of them.
template <std::floating_point T>
class ExactTotal {
 public:
  explicit ExactTotal(std::span<const T> values);

  ExactTotal& operator+=(const ExactTotal& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] += other.words_[i];
    carry();
    return *this;
  }

  /// Totals add word by word, up to 2^31 of them.
  [[nodiscard]] std::span<std::int64_t> words() { return words_; }

  /// The nearest `T`, and of two the even one.
  [[nodiscard]] T rounded() const;

 private:
  using Limits = std::numeric_limits<T>;

  // A digit has 32 bits, and the first counts the smallest subnormal. The last words count the special values.
  static constexpr std::size_t digit_count = (Limits::max_exponent - Limits::min_exponent + Limits::digits) / 32 + 4;
  enum Special : std::uint8_t {
    nans = digit_count,
    infinities,
    negative_infinities,
    minus_zeros_alone,
    other_values,
    end
  };

  void add(std::size_t sign_and_exponent, std::uint64_t significands);
  void carry();

  std::array<std::int64_t, end> words_{};
};

extern template class ExactTotal<float>;
extern template class ExactTotal<double>;

}  // namespace mullion::detail
