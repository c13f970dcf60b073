// Reductions on the types that no vector unit has: 128-bit integers, long double, complex numbers and located values.
#include <complex>

#include "lib/kernels/scalar.hpp"

namespace mullion::detail {
namespace {

template <class T, Kind K>
void wide_loop(Result result, std::span<const Operand> operands, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    auto value = load_at<T>(operands.front().data, i);
    for (const Operand& operand : operands.subspan(1)) value = combine<K>(value, load_at<T>(operand.data, i));
    if constexpr (K == Kind::avg) {
      if (result.form == Form::element) value /= static_cast<T>(result.ranks);
    }
    store_at(result.data, i, value);
  }
}

// A complex sum is twice as many real ones, which have vector kernels.
template <class Real, Kind K>
void by_components(Result result, std::span<const Operand> operands, std::size_t count) {
  kernels().reduction(dtype_of<Real>, Op{K}).kernel(result, operands, 2 * count);
}

template <class T, Kind K>
constexpr ReduceKernel wide_kernel() {
  if constexpr (!Op{K}.fits(dtype_of<T>)) {
    return nullptr;
  } else if constexpr (ComplexNumber<T> && K != Kind::prod) {
    return &by_components<typename T::value_type, K>;
  } else if constexpr (ComplexNumber<T>) {
    return &wide_loop<Complex<typename T::value_type>, K>;
  } else if constexpr (std::same_as<T, Int128> && K != Kind::min && K != Kind::max) {
    return &wide_loop<UInt128, K>;  // only order minds the sign, and overflow must wrap
  } else {
    return &wide_loop<T, K>;
  }
}

template <class T>
void add_type(ReductionTable& table) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    table[static_cast<std::size_t>(dtype_of<T>)] = {
        Reduction{wide_kernel<T, static_cast<Kind>(I)>(), sizeof(T), sizeof(T), static_cast<Kind>(I) == Kind::avg}...};
  }
  (std::make_index_sequence<op_count>{});
}

template <class... T>
void add_types(ReductionTable& table) {
  (add_type<T>(table), ...);
}

}  // namespace

void add_wide_reductions(ReductionTable& table) {
  add_types<Int128, UInt128, long double, std::complex<float>, std::complex<double>, std::complex<long double>,
            Located<std::int16_t>, Located<std::int32_t>, Located<std::int64_t>, Located<float>, Located<double>,
            Located<long double>, Located<float, float>, Located<double, double>>(table);
}

}  // namespace mullion::detail
