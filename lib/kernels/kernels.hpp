#pragma once

#include <mullion/detail/combine.hpp>
#include <mullion/dtype.hpp>
#include <mullion/op.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace mullion::detail {

struct Operand {
  const std::byte* data;
  Form form;
};

struct Result {
  std::byte* data = nullptr;
  Form form = Form::element;  ///< Form::element finishes the result: it is rounded and, for avg, divided.
  int ranks = 1;              ///< what avg divides by
};

/// Combines `count` values of each operand, from left to right. The result may be exactly one of the operands.
using ReduceKernel = void (*)(Result result, std::span<const Operand> operands, std::size_t count);
using CopyKernel = void (*)(std::byte* to, const std::byte* from, std::size_t bytes);

/// Adds packed numbers to `runs` runs of `bytes` each, which lie `stride` apart.
using RowSumKernel = void (*)(std::byte* to, std::ptrdiff_t stride, const std::byte* from, std::size_t bytes,
                              std::size_t runs);

/// Whether stores go through the cache or past it.
enum class Stores : std::uint8_t { cached, streaming };

/// An operator on a type.
struct Reduction {
  ReduceKernel kernel = nullptr;
  std::uint16_t element_size = 1;
  std::uint16_t partial_size = 1;
  bool has_partials = false;  ///< whether the two forms differ

  [[nodiscard]] std::size_t size_of(Form form) const { return form == Form::element ? element_size : partial_size; }
};

inline constexpr std::size_t dtype_count = static_cast<std::size_t>(DType::located_float64_pair) + 1;
inline constexpr std::size_t op_count = static_cast<std::size_t>(Op::Kind::maxloc) + 1;  // without the custom ones

/// The first so many have kernels for each instruction set.
inline constexpr std::size_t vector_dtype_count = static_cast<std::size_t>(DType::float64) + 1;

using ReductionTable = std::array<std::array<Reduction, op_count>, dtype_count>;

/// Fills in the other types.
void add_wide_reductions(ReductionTable& table);

/// All kernels, for one instruction set.
struct Kernels {
  std::string_view target;
  CopyKernel copy = nullptr;
  CopyKernel stream = nullptr;  ///< a copy that bypasses the cache, and is ordered before later stores
  ReductionTable reductions{};
  std::array<RowSumKernel, dtype_count> row_sums{};  ///< by type; most have none

  /// `op` must fit `type`.
  [[nodiscard]] const Reduction& reduction(DType type, Op op) const {
    return reductions[static_cast<std::size_t>(type)][static_cast<std::size_t>(op.kind())];
  }
};

/// Loops of one element at a time: the fallback without Highway, and the tests' reference.
Kernels plain_kernels();

/// The vectorised kernels that this processor can run, best first.
std::vector<Kernels> vector_kernels();

/// The best kernels for this processor.
const Kernels& kernels();

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::uintptr_t gap = reinterpret_cast<std::uintptr_t>(b.data()) - reinterpret_cast<std::uintptr_t>(a.data());
  return !a.empty() && !b.empty() && (gap < a.size() || 0 - gap < b.size());
}

/// Where `inner` begins in `outer`, if it lies there whole.
inline std::optional<std::size_t> offset_in(std::span<const std::byte> outer, std::span<const std::byte> inner) {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(inner.data()) - reinterpret_cast<std::uintptr_t>(outer.data());
  return offset < outer.size() && inner.size() <= outer.size() - offset ? std::optional{offset} : std::nullopt;
}

/// Copies between ranges that do not overlap. Beyond small sizes glibc's memcpy turns to `rep movsb`, which on some
/// processors is ten times slower from another core's cache.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  const auto from_both_ends = [&](std::size_t width) {
    std::memcpy(to, from, width);
    std::memcpy(to + bytes - width, from + bytes - width, width);
  };
  if (bytes > 1024) return kernels().copy(to, from, bytes);
  if (bytes >= 32 && bytes <= 64) return from_both_ends(32);
  if (bytes >= 8 && bytes <= 16) return from_both_ends(8);
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace mullion::detail
