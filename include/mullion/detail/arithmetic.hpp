#pragma once

#include <mullion/op.hpp>

#include <cstddef>

namespace mullion::detail {

/// A reduction, as a kernel is told of it. One that only moves data sees bytes.
struct Arithmetic {
  DType type = DType::byte;
  Op::Kind op = Op::Kind::bit_or;
  int divisor = 1;    ///< of a finished result
  double before = 1;  ///< a factor for each source
  double after = 1;   ///< one for a finished result

  static constexpr Arithmetic of(DType type, Op op, int contributions) {
    return {type, op.kind(), op.kind() == Op::Kind::avg ? contributions : 1, 1, op.factor()};
  }

  /// Whether its partial results are floats, of twice the size.
  [[nodiscard]] constexpr bool is_narrow() const { return type == DType::float16 || type == DType::bfloat16; }

  [[nodiscard]] constexpr bool has_partials() const {
    return is_narrow() || op == Op::Kind::avg || op == Op::Kind::scaled_sum;
  }
};

/// Whether kernels have this reduction.
constexpr bool reduces_on_device(DType type, Op op) { return size_of(type) <= 8 && op.fits(type); }

}  // namespace mullion::detail
