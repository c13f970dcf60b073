// Highway compiles this file once for each instruction set; vector_kernels() lists those that the processor has.
#include <algorithm>
#include <cstdint>

#include "lib/kernels/scalar.hpp"

// Below AVX2 Highway truncates to float16 instead of rounding, so those processors get the plain loops. On Arm, NEON
// serves: SVE's vectors have no size at compile time. The bits below HWY_AVX3 are extensions that no kernel uses.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lib/kernels/vector.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mullion::detail::HWY_NAMESPACE {

#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || \
    (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

namespace hn = hwy::HWY_NAMESPACE;

// A whole-lane product is missing on some targets for 8 and 64 bits, so those are built from narrower or wider ones.
template <class D, class V>
HWY_INLINE V multiply(D d, V a, V b) {
  using T = hn::TFromD<D>;
  if constexpr (std::same_as<T, std::uint8_t>) {
    const hn::Repartition<std::uint16_t, D> pairs;
    const auto x = hn::BitCast(pairs, a);
    const auto y = hn::BitCast(pairs, b);
    const auto high = hn::ShiftLeft<8>(hn::Mul(hn::ShiftRight<8>(x), hn::ShiftRight<8>(y)));
    return hn::BitCast(d, hn::Or(high, hn::And(hn::Mul(x, y), hn::Set(pairs, 0xff))));
  } else if constexpr (std::same_as<T, std::uint64_t>) {
    const hn::Repartition<std::uint32_t, D> halves;
    const auto low = [&](V v) HWY_ATTR { return hn::BitCast(halves, v); };
    const auto high = [&](V v) HWY_ATTR { return hn::BitCast(halves, hn::ShiftRight<32>(v)); };
    const V cross = hn::Add(hn::MulEven(low(a), high(b)), hn::MulEven(high(a), low(b)));
    return hn::Add(hn::MulEven(low(a), low(b)), hn::ShiftLeft<32>(cross));
  } else {
    return hn::Mul(a, b);
  }
}

template <Kind K, class D, class V>
HWY_INLINE V combine_vectors(D d, V a, V b) {
  if constexpr (K == Kind::sum || K == Kind::avg) {
    return hn::Add(a, b);
  } else if constexpr (K == Kind::prod) {
    return multiply(d, a, b);
  } else if constexpr (std::floating_point<hn::TFromD<D>>) {  // the processors' own min and max disagree on NaN
    return hn::IfThenElse(hn::Or(hn::IsNaN(b), K == Kind::min ? hn::Lt(b, a) : hn::Lt(a, b)), b, a);
  } else if constexpr (K == Kind::min || K == Kind::max) {
    return K == Kind::min ? hn::Min(a, b) : hn::Max(a, b);
  } else if constexpr (K == Kind::bit_and || K == Kind::bit_or || K == Kind::bit_xor) {
    return K == Kind::bit_and ? hn::And(a, b) : K == Kind::bit_or ? hn::Or(a, b) : hn::Xor(a, b);
  } else {
    constexpr Kind bitwise = K == Kind::logical_and  ? Kind::bit_and
                             : K == Kind::logical_or ? Kind::bit_or
                                                     : Kind::bit_xor;
    const V one = hn::Set(d, 1);
    return combine_vectors<bitwise>(d, hn::Min(a, one), hn::Min(b, one));
  }
}

template <class T, Kind K>
struct VectorLoop {
  using Wide = Partial<T>;
  using D = hn::ScalableTag<Wide>;
  using V = hn::Vec<D>;
  using Bits16 = std::conditional_t<std::same_as<T, Float16>, hwy::float16_t, std::uint16_t>;
  static constexpr std::size_t lanes = hn::MaxLanes(D{});

  static HWY_INLINE V load(Operand operand, std::size_t i) {
    if constexpr (Narrow<T>) {
      if (operand.form == Form::element) {
        const auto bits = hn::LoadU(hn::Rebind<Bits16, D>{}, reinterpret_cast<const Bits16*>(operand.data) + i);
        if constexpr (std::same_as<T, Float16>) {
          return hn::PromoteTo(D{}, bits);
        } else {
          return hn::BitCast(D{}, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>{}, bits)));
        }
      }
    }
    return hn::LoadU(D{}, reinterpret_cast<const Wide*>(operand.data) + i);
  }

  static HWY_INLINE auto narrow(V value) {
    if constexpr (std::same_as<T, Float16>) {
      return hn::DemoteTo(hn::Rebind<Bits16, D>{}, value);
    } else {  // Highway's own conversion to bfloat16 truncates
      const hn::RebindToUnsigned<D> words;
      const auto bits = hn::BitCast(words, value);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
      const auto rounded = hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7fff));
      const auto quiet = hn::Or(bits, hn::Set(words, 0x00400000));
      const auto chosen = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(value)), quiet, rounded);
      return hn::TruncateTo(hn::Rebind<Bits16, D>{}, hn::ShiftRight<16>(chosen));
    }
  }

  static HWY_INLINE void store(Result result, std::size_t i, V value) {
    if constexpr (K == Kind::avg) {
      if (result.form == Form::element) value = hn::Div(value, hn::Set(D{}, static_cast<Wide>(result.ranks)));
    }
    if constexpr (Narrow<T>) {
      if (result.form == Form::element) {
        return hn::StoreU(narrow(value), hn::Rebind<Bits16, D>{}, reinterpret_cast<Bits16*>(result.data) + i);
      }
    }
    hn::StoreU(value, D{}, reinterpret_cast<Wide*>(result.data) + i);
  }

  // Where all is in elements, and a NaN that results is quiet already, a 32-bit lane can carry two bfloat16 unshuffled.
  static HWY_INLINE std::size_t run_in_pairs(std::byte* result, const std::byte* left, const std::byte* right,
                                             std::size_t count) {
    const hn::RebindToUnsigned<D> words;
    const auto upper_half = hn::Set(words, 0xffff0000);
    const auto rounded = [&](auto a, auto b) HWY_ATTR {
      const auto bits = hn::BitCast(words, combine_vectors<K>(D{}, hn::BitCast(D{}, a), hn::BitCast(D{}, b)));
      return hn::Add(hn::Add(bits, hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1))), hn::Set(words, 0x7fff));
    };
    std::size_t pair = 0;
    for (; pair + lanes <= count / 2; pair += lanes) {
      const auto a = hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(left) + pair);
      const auto b = hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(right) + pair);
      const auto lower = hn::ShiftRight<16>(rounded(hn::ShiftLeft<16>(a), hn::ShiftLeft<16>(b)));
      const auto upper = rounded(hn::And(a, upper_half), hn::And(b, upper_half));
      hn::StoreU(hn::OrAnd(lower, upper, upper_half), words, reinterpret_cast<std::uint32_t*>(result) + pair);
    }
    return 2 * pair;
  }

  // A number or two from each of two ranks is the commonest reduction of all.
  static void run(Result result, std::span<const Operand> operands, std::size_t count) {
    if constexpr (!Narrow<T> && K != Kind::avg) {
      if (operands.size() == 2 && (count == 1 || count == 2)) {
        const std::byte* const left = operands[0].data;
        const std::byte* const right = operands[1].data;
        store_at(result.data, 0, combine<K>(load_at<T>(left, 0), load_at<T>(right, 0)));
        if (count == 2) store_at(result.data, 1, combine<K>(load_at<T>(left, 1), load_at<T>(right, 1)));
        return;
      }
    }
    run_in_vectors(result, operands, count);
  }

  static HWY_NOINLINE void run_in_vectors(Result result, std::span<const Operand> operands, std::size_t count) {
    const Operand first = operands.front();
    std::size_t i = 0;
    if (operands.size() == 2) {
      const Operand second = operands[1];
      if constexpr (std::same_as<T, BFloat16> && K == Kind::sum) {
        if (result.form == Form::element && first.form == Form::element && second.form == Form::element)
          i = run_in_pairs(result.data, first.data, second.data, count);
      }
      for (; i + lanes <= count; i += lanes) store(result, i, combine_vectors<K>(D{}, load(first, i), load(second, i)));
    } else {
      for (; i + lanes <= count; i += lanes) {
        V value = load(first, i);
        for (const Operand& operand : operands.subspan(1)) value = combine_vectors<K>(D{}, value, load(operand, i));
        store(result, i, value);
      }
    }
    reduce_elements<T, K>(result, operands, i, count);
  }
};

// Stores whole cache lines, between a head and a tail of less than one.
template <Stores S>
void vector_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  constexpr std::size_t far_ahead = 4096;  // What is worth streaming comes from memory, and prefetchers stop at a page.
  const hn::ScalableTag<std::uint8_t> d;
  std::size_t i = std::min(bytes, (line - reinterpret_cast<std::uintptr_t>(to) % line) % line);
  if (i > 0) std::memcpy(to, from, i);
#pragma GCC unroll 4  // or else a copy within the first cache takes twice as long as memcpy
  for (const std::size_t end = i + (bytes - i) / line * line; i < end; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + i));
    if constexpr (S == Stores::streaming) {
      if (i + far_ahead < end) __builtin_prefetch(from + i + far_ahead);
      hn::Stream(value, d, reinterpret_cast<std::uint8_t*>(to + i));
    } else {
      hn::Store(value, d, reinterpret_cast<std::uint8_t*>(to + i));
      asm("");  // keeps the compiler from turning the loop back into memcpy
    }
  }
  if (i < bytes) std::memcpy(to + i, from + i, bytes - i);
  if constexpr (S == Stores::streaming) hwy::FlushStream();
}

// The runs of a patch of a matrix are often shorter than the widest vector.
template <class T>
void add_to_row(std::byte* to, std::ptrdiff_t stride, const std::byte* from, std::size_t bytes, std::size_t runs) {
  const std::size_t count = bytes / sizeof(T);
  for (; runs > 0; --runs, to += stride, from += bytes) {
    std::size_t i = 0;
    const auto add_vector = [&](auto d) HWY_ATTR {
      if (count - i < hn::Lanes(d)) return false;
      T* const sums = reinterpret_cast<T*>(to) + i;
      hn::StoreU(hn::Add(hn::LoadU(d, sums), hn::LoadU(d, reinterpret_cast<const T*>(from) + i)), d, sums);
      i += hn::Lanes(d);
      return true;
    };
    while (add_vector(hn::ScalableTag<T>{})) {
    }
    add_vector(hn::Half<hn::ScalableTag<T>>{});
    add_vector(hn::Full128<T>{});
    for (; i < count; ++i) store_at(to, i, static_cast<T>(load_at<T>(to, i) + load_at<T>(from, i)));
  }
}

void add_kernels(std::vector<Kernels>& list) {
  Kernels& added = list.emplace_back(Kernels{hwy::TargetName(HWY_TARGET), vector_copy<Stores::cached>,
                                             vector_copy<Stores::streaming>, make_reductions<VectorLoop>()});
  const auto row_sum = [&](DType type) -> RowSumKernel& { return added.row_sums[static_cast<std::size_t>(type)]; };
  row_sum(DType::float32) = row_sum(DType::complex64) = add_to_row<float>;
  row_sum(DType::float64) = row_sum(DType::complex128) = add_to_row<double>;
  row_sum(DType::int32) = row_sum(DType::uint32) = add_to_row<std::uint32_t>;
  row_sum(DType::int64) = row_sum(DType::uint64) = add_to_row<std::uint64_t>;
}

#else
void add_kernels(std::vector<Kernels>& /*list*/) {}
#endif

}  // namespace mullion::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mullion::detail {

// Highway's own dispatch is in libhwy.so, whose version 1.0 spends 5 ms on timing the clock as it is loaded.
std::vector<Kernels> vector_kernels() {
  std::vector<Kernels> list;
#if HWY_ARCH_X86
  __builtin_cpu_init();
  const bool has_avx2 =  // Every such processor also has F16C.
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#if HWY_TARGETS & HWY_AVX3
  if (has_avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    N_AVX3::add_kernels(list);
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (has_avx2) N_AVX2::add_kernels(list);
#endif
#else
  HWY_STATIC_DISPATCH(add_kernels)(list);
#endif
  return list;
}

}  // namespace mullion::detail
#endif
