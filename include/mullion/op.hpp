#pragma once

#include <mullion/dtype.hpp>

#include <cstdint>
#include <string_view>

namespace mullion {

/// A reduction operator. Each constant has a type of its own, so one that does not fit the elements does not compile.
/// All convert to `Op`, whose fit is checked at run time.
class Op {
 public:
  /// Which operator this is. New kinds are added at the end.
  enum class Kind : std::uint8_t {
    sum,
    prod,
    min,
    max,
    avg,
    logical_and,
    logical_or,
    logical_xor,
    bit_and,
    bit_or,
    bit_xor,
  };

  /// The type of the constants below.
  template <Kind K>
  struct Constant {
    static constexpr Kind kind = K;
  };

  static constexpr Constant<Kind::sum> sum{};    ///< Integers wrap around.
  static constexpr Constant<Kind::prod> prod{};  ///< Integers wrap around.
  static constexpr Constant<Kind::min> min{};    ///< NaN if any operand is.
  static constexpr Constant<Kind::max> max{};    ///< NaN if any operand is.
  static constexpr Constant<Kind::avg> avg{};    ///< The sum divided by the number of ranks. Floating point only.
  static constexpr Constant<Kind::logical_and> logical_and{};
  static constexpr Constant<Kind::logical_or> logical_or{};
  static constexpr Constant<Kind::logical_xor> logical_xor{};
  static constexpr Constant<Kind::bit_and> bit_and{};
  static constexpr Constant<Kind::bit_or> bit_or{};
  static constexpr Constant<Kind::bit_xor> bit_xor{};

  /// For atomics only. It is no reduction, and does not convert to `Op`.
  struct Subtract {};
  static constexpr Subtract subtract{};

  template <Kind K>
  constexpr Op(Constant<K> /*constant*/) : kind_(K) {}
  constexpr explicit Op(Kind kind) : kind_(kind) {}

  [[nodiscard]] constexpr Kind kind() const { return kind_; }

  /// Whether this operator is defined on `type`.
  [[nodiscard]] constexpr bool fits(DType type) const {
    const bool integer = type >= DType::int8 && type <= DType::uint64;
    const bool floating = type >= DType::float16 && type <= DType::float64;
    switch (kind_) {
      case Kind::sum:
      case Kind::prod:
      case Kind::min:
      case Kind::max: return integer || floating;
      case Kind::avg: return floating;
      case Kind::logical_and:
      case Kind::logical_or:
      case Kind::logical_xor: return integer || type == DType::boolean;
      case Kind::bit_and:
      case Kind::bit_or:
      case Kind::bit_xor: return integer || type == DType::byte;
    }
    return false;
  }

  friend constexpr bool operator==(Op, Op) = default;

 private:
  Kind kind_;
};

/// The constant's name, such as "bit_and".
[[nodiscard]] std::string_view to_string(Op op);

namespace detail {

template <class O, class T>
constexpr bool may_reduce() {
  if constexpr (!std::is_void_v<T>) {
    if (dtype_of<T> == DType::byte && !std::same_as<T, std::byte>) return false;
    if constexpr (!std::same_as<O, Op>) return Op{O{}}.fits(dtype_of<T>);
  }
  return true;
}

}  // namespace detail

/// `O` can reduce elements of type `T`, as far as the compiler can tell. `T` is void where the type is not known.
template <class O, class T>
concept OperatorFor = std::convertible_to<O, Op> && detail::may_reduce<O, T>();

}  // namespace mullion
