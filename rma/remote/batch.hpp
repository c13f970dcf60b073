#pragma once

#include <mullion/detail/remote.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "lib/kernels/scalar.hpp"

namespace mullion::detail {

template <Atomic T>
bool same_bits(T a, T b) {
  using Bits = std::array<std::byte, sizeof(T)>;
  return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
}

/// What an atomic operation makes of an element. Subtraction is the sum of a negated operand.
template <Atomic T>
T updated(T element, AtomicOp op, T operand, T expected = {}) {
  if constexpr (std::integral<T>) {
    if (op == AtomicOp::bit_and) return combine<Kind::bit_and>(element, operand);
    if (op == AtomicOp::bit_or) return combine<Kind::bit_or>(element, operand);
    if (op == AtomicOp::bit_xor) return combine<Kind::bit_xor>(element, operand);
  }
  switch (op) {
    case AtomicOp::store:
    case AtomicOp::exchange: return operand;
    case AtomicOp::compare_exchange: return same_bits(element, expected) ? operand : element;
    case AtomicOp::sum: return combine<Kind::sum>(element, operand);
    case AtomicOp::prod: return combine<Kind::prod>(element, operand);
    case AtomicOp::min: return combine<Kind::min>(element, operand);
    case AtomicOp::max: return combine<Kind::max>(element, operand);
    default: return element;
  }
}

/// The operand at `position` of a buffer, or the one number.
template <Atomic T>
T operand_at(const LocalInput& operands, std::size_t position) {
  return load_at<T>(operands.data, operands.kind == LocalInput::Kind::buffer ? position : 0);
}

/// Writes the result at `position`, if results are wanted.
template <Atomic T>
void record(const LocalOutput& results, AtomicOp op, std::size_t position, Exchanged<T> result) {
  if (results.data == nullptr) return;
  op == AtomicOp::compare_exchange ? store_at(results.data, position, result)
                                   : store_at(results.data, position, result.seen);
}

/// A copy of one call's atomic operations, for MPI. Those on one element can form a group, which takes effect at once.
template <Atomic T>
class Batch {
 public:
  struct Group {
    std::size_t index;  ///< of the element
    std::size_t begin;  ///< its operations, in the batch's order
    std::size_t end;
  };

  Batch(const Update& update, std::size_t count) : op_(update.op), operands_(count), results_(update.results) {
    for (std::size_t i = 0; i < count; ++i) operands_[i] = operand_at<T>(update.operands, i);
    if (op_ == AtomicOp::subtract) {
      op_ = AtomicOp::sum;
      for (T& operand : operands_) operand = updated(operand, AtomicOp::prod, static_cast<T>(-1));
    }
    if (op_ == AtomicOp::compare_exchange) {
      expected_.resize(count);
      for (std::size_t i = 0; i < count; ++i) expected_[i] = operand_at<T>(update.expected, i);
    }
  }

  [[nodiscard]] AtomicOp op() const { return op_; }
  [[nodiscard]] const std::vector<T>& operands() const { return operands_; }
  [[nodiscard]] const LocalOutput& results() const { return results_; }

  /// One group for each element among `indices`, by increasing index. No indices stand for consecutive ones.
  std::vector<Group> group(std::span<const std::size_t> indices) {
    const auto index_at = [&](std::size_t position) { return indices.empty() ? position : indices[position]; };
    order_.resize(operands_.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (!std::ranges::is_sorted(indices)) std::ranges::stable_sort(order_, {}, index_at);
    std::vector<Group> groups;
    for (std::size_t i = 0; i < order_.size(); ++i) {
      if (groups.empty() || groups.back().index != index_at(order_[i])) groups.push_back({index_at(order_[i]), i, i});
      ++groups.back().end;
    }
    return groups;
  }

  /// What the group's first compare_exchange expects.
  [[nodiscard]] T first_expected(const Group& group) const { return expected_[order_[group.begin]]; }

  /// The one operand with the effect of all the group's, if the operator is associative.
  [[nodiscard]] T folded(const Group& group) const {
    T operand = operands_[order_[group.begin]];
    for (std::size_t i = group.begin + 1; i < group.end; ++i) operand = updated(operand, op_, operands_[order_[i]]);
    return operand;
  }

  /// Records the results that the group has if it finds `element`, and returns what it leaves there.
  T replay(const Group& group, T element) const {
    for (std::size_t i = group.begin; i < group.end; ++i) {
      const std::size_t position = order_[i];
      const T expected = expected_.empty() ? T{} : expected_[position];
      record<T>(results_, op_, position, {same_bits(element, expected), element});
      element = updated(element, op_, operands_[position], expected);
    }
    return element;
  }

 private:
  AtomicOp op_;
  std::vector<T> operands_;
  std::vector<T> expected_;
  LocalOutput results_;
  std::vector<std::size_t> order_;  // positions in the call, by element
};

}  // namespace mullion::detail
