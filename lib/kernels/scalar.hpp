#pragma once

#include <cmath>
#include <concepts>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "lib/kernels/kernels.hpp"

// Reductions of one element at a time. Vector kernels give the same bits, and use this for their tails.
namespace mullion::detail {

using Kind = Op::Kind;

template <class T>
concept Narrow = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

/// The type in which partial results of `T` are kept.
template <class T>
using Partial = std::conditional_t<Narrow<T>, float, T>;

template <class T>
T load_at(const std::byte* data, std::size_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store_at(std::byte* data, std::size_t index, T value) {
  std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

/// Reduces the elements from `begin` to `end`, one at a time.
template <class T, Kind K>
void reduce_elements(Result result, std::span<const Operand> operands, std::size_t begin, std::size_t end) {
  for (std::size_t i = begin; i < end; ++i) {
    const auto load = [i](const Operand& operand) -> Partial<T> {
      if (Narrow<T> && operand.form == Form::partial) return load_at<Partial<T>>(operand.data, i);
      return load_at<T>(operand.data, i);
    };
    Partial<T> value = load(operands.front());
    for (const Operand& operand : operands.subspan(1)) value = combine<K>(value, load(operand));
    if (result.form == Form::partial) {
      store_at(result.data, i, value);
    } else if constexpr (K == Kind::avg) {
      store_at(result.data, i, static_cast<T>(value / static_cast<Partial<T>>(result.ranks)));
    } else {
      store_at(result.data, i, static_cast<T>(value));
    }
  }
}

/// The C++ type that computes for each DType, in the enumerators' order.
using ComputeTypes =
    std::tuple<std::uint8_t, std::uint8_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, Float16, BFloat16, float, double>;

template <template <class, Kind> class Loop, std::size_t Type, std::size_t Operator>
constexpr Reduction make_reduction() {
  using T = std::tuple_element_t<Type, ComputeTypes>;
  constexpr auto kind = static_cast<Kind>(Operator);
  if constexpr (!Op{kind}.fits(static_cast<DType>(Type))) {
    return {};
  } else if constexpr (std::signed_integral<T> && kind != Kind::min && kind != Kind::max) {
    return {&Loop<std::make_unsigned_t<T>, kind>::run, sizeof(T), sizeof(T), false};  // only order minds the sign
  } else {
    return {&Loop<T, kind>::run, sizeof(T), sizeof(Partial<T>), Narrow<T> || kind == Kind::avg};
  }
}

/// The table of `Loop<T, Kind>::run` for every operator on every type that it fits.
template <template <class, Kind> class Loop>
auto make_reductions() {
  ReductionTable table{};
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    ((table[I / op_count][I % op_count] = make_reduction<Loop, I / op_count, I % op_count>()), ...);
  }
  (std::make_index_sequence<vector_dtype_count * op_count>{});
  add_wide_reductions(table);
  return table;
}

}  // namespace mullion::detail
