#pragma once

#include <mullion/detail/arithmetic.hpp>
#include <mullion/detail/combine.hpp>
#include <mullion/device/detail/platform.hpp>

#include <array>
#include <bit>

// Arithmetic on the elements that lie side by side in a Vector. Type and operator are chosen at run time, alike for all
// threads, so that one kernel serves them all.
namespace mullion::detail::kernel {

template <class T>
using Lanes = std::array<T, sizeof(Vector) / sizeof(T)>;

/// The elements of one Vector. The partial results of 16-bit floats fill a second plane.
struct Value {
  Vector first;
  Vector second;
};

template <class T, class Function>
__device__ __forceinline__ Vector each_lane(Vector a, Vector b, Function function) {
  auto left = std::bit_cast<Lanes<T>>(a);
  const auto right = std::bit_cast<Lanes<T>>(b);
  for (unsigned i = 0; i < left.size(); ++i) left[i] = function(left[i], right[i]);
  return std::bit_cast<Vector>(left);
}

template <Op::Kind K, class T>
__device__ __forceinline__ Vector combine_lanes(Vector a, Vector b) {
  return each_lane<T>(a, b, [](T x, T y) { return combine<K>(x, y); });
}

template <class T>
__device__ __forceinline__ Vector combine_numbers(Op::Kind op, Vector a, Vector b) {
  using Kind = Op::Kind;
  if (op == Kind::min) return combine_lanes<Kind::min, T>(a, b);
  if (op == Kind::max) return combine_lanes<Kind::max, T>(a, b);
  if (op == Kind::prod) return combine_lanes<Kind::prod, T>(a, b);
  if constexpr (std::unsigned_integral<T>) {
    if (op == Kind::logical_and) return combine_lanes<Kind::logical_and, T>(a, b);
    if (op == Kind::logical_or) return combine_lanes<Kind::logical_or, T>(a, b);
    if (op == Kind::logical_xor) return combine_lanes<Kind::logical_xor, T>(a, b);
  }
  return combine_lanes<Kind::sum, T>(a, b);
}

// Only order minds the sign.
template <class Signed>
__device__ __forceinline__ Vector combine_integers(Op::Kind op, bool is_signed, Vector a, Vector b) {
  if (is_signed && op == Op::Kind::min) return combine_lanes<Op::Kind::min, Signed>(a, b);
  if (is_signed && op == Op::Kind::max) return combine_lanes<Op::Kind::max, Signed>(a, b);
  return combine_numbers<std::make_unsigned_t<Signed>>(op, a, b);
}

// As words, so that a pair's padding goes with it.
template <class T>
__device__ __forceinline__ Vector combine_located(Op::Kind op, Vector a, Vector b) {
  return each_lane<std::uint64_t>(a, b, [op](std::uint64_t x, std::uint64_t y) {
    const auto left = std::bit_cast<Located<T>>(x);
    const auto right = std::bit_cast<Located<T>>(y);
    return (op == Op::Kind::minloc ? prevails<Op::Kind::minloc>(left, right) : prevails<Op::Kind::maxloc>(left, right))
               ? x
               : y;
  });
}

__device__ __attribute__((noinline)) inline Vector combine_any(DType type, Op::Kind op, Vector a, Vector b) {
  if (op == Op::Kind::bit_and) return {a.low & b.low, a.high & b.high};
  if (op == Op::Kind::bit_or) return {a.low | b.low, a.high | b.high};
  if (op == Op::Kind::bit_xor) return {a.low ^ b.low, a.high ^ b.high};
  switch (type) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8: return combine_integers<std::int8_t>(op, type == DType::int8, a, b);
    case DType::int16:
    case DType::uint16: return combine_integers<std::int16_t>(op, type == DType::int16, a, b);
    case DType::int32:
    case DType::uint32: return combine_integers<std::int32_t>(op, type == DType::int32, a, b);
    case DType::int64:
    case DType::uint64: return combine_integers<std::int64_t>(op, type == DType::int64, a, b);
    case DType::float64: return combine_numbers<double>(op, a, b);
    case DType::located_int16: return combine_located<std::int16_t>(op, a, b);
    case DType::located_int32: return combine_located<std::int32_t>(op, a, b);
    case DType::located_float32: return combine_located<float>(op, a, b);
    default: break;
  }
  if (type == DType::complex64 && op == Op::Kind::prod) return combine_lanes<Op::Kind::prod, Complex<float>>(a, b);
  return combine_numbers<float>(op, a, b);
}

/// Both are partial results.
__device__ __forceinline__ Value combine_values(const Arithmetic& how, Value a, Value b) {
  const bool adds = how.op == Op::Kind::sum || how.op == Op::Kind::avg || how.op == Op::Kind::scaled_sum;
  if (adds && (how.type == DType::float32 || how.is_narrow())) {  // too common to pay for a call
    return {combine_lanes<Op::Kind::sum, float>(a.first, b.first),
            combine_lanes<Op::Kind::sum, float>(a.second, b.second)};
  }
  a.first = combine_any(how.type, how.op, a.first, b.first);
  if (how.is_narrow()) a.second = combine_any(how.type, how.op, a.second, b.second);
  return a;
}

template <class Real>
__device__ __forceinline__ Vector scale_lanes(Vector reals, int divisor, double factor) {
  auto lanes = std::bit_cast<Lanes<Real>>(reals);
  for (Real& lane : lanes) {
    if (divisor != 1) lane /= static_cast<Real>(divisor);
    if (factor != 1) lane *= static_cast<Real>(factor);
  }
  return std::bit_cast<Vector>(lanes);
}

// Not inlined, so that no compiler fuses the product with the next sum.
__device__ __attribute__((noinline)) inline Vector scale_any(DType type, Vector reals, int divisor, double factor) {
  return type == DType::float64 ? scale_lanes<double>(reals, divisor, factor)
                                : scale_lanes<float>(reals, divisor, factor);
}

__device__ __forceinline__ Value scale(const Arithmetic& how, Value value, int divisor, double factor) {
  if (divisor == 1 && factor == 1) return value;
  value.first = scale_any(how.type, value.first, divisor, factor);
  if (how.is_narrow()) value.second = scale_any(how.type, value.second, divisor, factor);
  return value;
}

template <class To, class From>
__device__ __forceinline__ auto convert(const std::array<From, 8>& from) {
  std::array<To, 8> to;
  for (unsigned i = 0; i < 8; ++i) to[i] = static_cast<To>(from[i]);
  return to;
}

/// Elements as partial results.
__device__ __forceinline__ Value widen(const Arithmetic& how, Value elements) {
  if (how.type == DType::float16)
    return std::bit_cast<Value>(convert<float>(std::bit_cast<Lanes<Float16>>(elements.first)));
  if (how.type == DType::bfloat16)
    return std::bit_cast<Value>(convert<float>(std::bit_cast<Lanes<BFloat16>>(elements.first)));
  return elements;
}

/// Partial results as elements: divided, scaled and rounded.
__device__ __forceinline__ Value finish(const Arithmetic& how, Value partials) {
  partials = scale(how, partials, how.divisor, how.after);
  const auto floats = std::bit_cast<std::array<float, 8>>(partials);
  if (how.type == DType::float16) partials.first = std::bit_cast<Vector>(convert<Float16>(floats));
  if (how.type == DType::bfloat16) partials.first = std::bit_cast<Vector>(convert<BFloat16>(floats));
  return partials;
}

}  // namespace mullion::detail::kernel
