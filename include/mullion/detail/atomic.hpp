#pragma once

#include <mullion/atomic.hpp>

#include <atomic>

// Atomics by the processor, inlined into the program.
namespace mullion::detail {

enum class AtomicOp : std::uint8_t {
  load,
  store,
  exchange,
  compare_exchange,
  sum,
  subtract,
  prod,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
};

[[noreturn]] void refuse_atomic(Op op, DType type);
[[noreturn]] void refuse_comparison(Compare compare);

constexpr AtomicOp atomic_op(Op::Subtract /*op*/, DType /*type*/) { return AtomicOp::subtract; }

constexpr AtomicOp atomic_op(Op op, DType type) {
  if (!has_atomic(op, type)) refuse_atomic(op, type);
  switch (op.kind()) {
    case Op::Kind::sum: return AtomicOp::sum;
    case Op::Kind::prod: return AtomicOp::prod;
    case Op::Kind::min: return AtomicOp::min;
    case Op::Kind::max: return AtomicOp::max;
    case Op::Kind::bit_and: return AtomicOp::bit_and;
    case Op::Kind::bit_or: return AtomicOp::bit_or;
    default: return AtomicOp::bit_xor;
  }
}

/// Whether std::atomic_ref has the operation.
constexpr bool is_standard(AtomicOp op) { return op != AtomicOp::prod && op != AtomicOp::min && op != AtomicOp::max; }

/// Applies a standard operation. All are sequentially consistent.
template <Atomic T>
[[gnu::always_inline]] inline Exchanged<T> update_element(T& element, AtomicOp op, T operand, T expected) {
  const std::atomic_ref<T> atomic{element};
  if constexpr (std::integral<T>) {
    if (op == AtomicOp::bit_and) return {true, atomic.fetch_and(operand)};
    if (op == AtomicOp::bit_or) return {true, atomic.fetch_or(operand)};
    if (op == AtomicOp::bit_xor) return {true, atomic.fetch_xor(operand)};
  }
  switch (op) {
    case AtomicOp::sum: return {true, atomic.fetch_add(operand)};
    case AtomicOp::subtract: return {true, atomic.fetch_sub(operand)};
    case AtomicOp::exchange: return {true, atomic.exchange(operand)};
    case AtomicOp::store: atomic.store(operand); return {};
    case AtomicOp::compare_exchange: {
      const bool swapped = atomic.compare_exchange_strong(expected, operand);
      return {swapped, expected};
    }
    default: return {false, atomic.load()};
  }
}

/// All of a result, or just the value seen.
template <class R, Atomic T>
R result_as(Exchanged<T> result) {
  if constexpr (std::same_as<R, T>) {
    return result.seen;
  } else {
    return result;
  }
}

template <Atomic T>
constexpr bool satisfies(T element, Compare compare, T value) {
  switch (compare) {
    case Compare::equal: return element == value;
    case Compare::not_equal: return element != value;
    case Compare::greater: return element > value;
    case Compare::greater_equal: return element >= value;
    case Compare::less: return element < value;
    case Compare::less_equal: return element <= value;
  }
  return false;
}

template <Atomic T>
bool holds(T element, Compare compare, T value) {
  if (compare > Compare::less_equal) refuse_comparison(compare);
  return satisfies(element, compare, value);
}

}  // namespace mullion::detail
