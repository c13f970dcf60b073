#pragma once

#include <mullion/op.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>

// How a function of the program's reaches the type-erased core.
namespace mullion::detail {

struct UserFunction {
  /// Combines `count` elements of each operand, from left to right. The result may be one of them.
  void (*combine)(const void* function, std::byte* result, std::span<const std::byte* const> operands,
                  std::size_t count);
  std::shared_ptr<const void> (*copy)(const void* function);
};

template <class T, class F>
inline constexpr UserFunction user_function{
    [](const void* function, std::byte* result, std::span<const std::byte* const> operands, std::size_t count) {
      for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
        std::array<std::byte, sizeof(T)> so_far;
        std::array<std::byte, sizeof(T)> next;
        std::memcpy(so_far.data(), operands.front() + at, sizeof(T));
        for (const std::byte* const operand : operands.subspan(1)) {
          std::memcpy(next.data(), operand + at, sizeof(T));
          const T left = std::bit_cast<T>(so_far);
          const T right = std::bit_cast<T>(next);
          const auto combined = static_cast<T>((*static_cast<const F*>(function))(left, right));
          std::memcpy(so_far.data(), &combined, sizeof(T));
        }
        std::memcpy(result + at, so_far.data(), sizeof(T));
      }
    },
    [](const void* function) -> std::shared_ptr<const void> {
      return std::make_shared<const F>(*static_cast<const F*>(function));
    }};

/// A built-in operator, or else a borrowed function.
struct Operator {
  Op op = Op::sum;
  const UserFunction* user = nullptr;
  const void* function = nullptr;
};

template <class T, class O>
Operator operator_on(const O& op) {
  if constexpr (std::convertible_to<O, Op>) {
    return {op};
  } else {
    return {Op{is_commutative<O> ? Op::Kind::commutative_function : Op::Kind::function}, &user_function<T, O>, &op};
  }
}

}  // namespace mullion::detail
