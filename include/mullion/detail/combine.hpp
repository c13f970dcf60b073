#pragma once

#include <mullion/op.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

// What each operator means on each type. The host's kernels and the device's both use it, and so give the same bits.
namespace mullion::detail {

/// Laid out like std::complex, which device code cannot use.
template <class T>
struct Complex {
  T real;
  T imaginary;
};

template <class T>
constexpr bool is_nan([[maybe_unused]] T value) {
  if constexpr (std::floating_point<T>) return value != value;  // NOLINT(misc-redundant-expression)
  return false;
}

template <Op::Kind K, class T>
constexpr T combine(T a, T b) {
  using Kind = Op::Kind;
  if constexpr (K == Kind::min || K == Kind::max) {
    return is_nan(b) || (K == Kind::min ? b < a : a < b) ? b : a;
  } else if constexpr (std::floating_point<T>) {
    return K == Kind::prod ? a * b : a + b;
  } else {
    // Unsigned, and no narrower than int, so that overflow wraps.
    using Unsigned =
        std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::conditional_t<sizeof(T) == 8, std::uint64_t, T>>;
    const auto x = static_cast<Unsigned>(+a);
    const auto y = static_cast<Unsigned>(+b);
    switch (K) {
      case Kind::prod: return static_cast<T>(x * y);
      case Kind::logical_and: return static_cast<T>(x != 0 && y != 0);
      case Kind::logical_or: return static_cast<T>(x != 0 || y != 0);
      case Kind::logical_xor: return static_cast<T>((x != 0) != (y != 0));
      case Kind::bit_and: return static_cast<T>(x & y);
      case Kind::bit_or: return static_cast<T>(x | y);
      case Kind::bit_xor: return static_cast<T>(x ^ y);
      default: return static_cast<T>(x + y);
    }
  }
}

/// The textbook product, which makes no effort to tell an infinity from a NaN. Sums go by components.
template <Op::Kind K, class T>
constexpr Complex<T> combine(Complex<T> a, Complex<T> b) {
  static_assert(K == Op::Kind::prod);
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/// Whether minloc or maxloc keeps `a`.
template <Op::Kind K, class T, class Index>
constexpr bool prevails(const Located<T, Index>& a, const Located<T, Index>& b) {
  if (is_nan(a.value) != is_nan(b.value)) return is_nan(a.value);
  if (a.value < b.value || b.value < a.value) return (a.value < b.value) == (K == Op::Kind::minloc);
  return a.index <= b.index;
}

template <Op::Kind K, class T, class Index>
constexpr Located<T, Index> combine(Located<T, Index> a, Located<T, Index> b) {
  return prevails<K>(a, b) ? a : b;
}

/// Whether data holds elements, as the program sees them, or partial results. Those are float for 16-bit floats, and
/// not yet divided for avg, or scaled. For all other reductions the two are the same.
enum class Form : std::uint8_t { element, partial };

}  // namespace mullion::detail
