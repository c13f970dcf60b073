#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "rma/remote/batch.hpp"
#include "rma/remote/operation.hpp"

// The ways in which MPI carries out a batch of atomics. `start` is where the element of index 0 lies.
namespace mullion::detail {

template <class T>
auto* bytes_at(T* elements) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>*>(elements);
}

/// Consecutive elements, by an operator that MPI gets right.
template <Atomic T>
class ConsecutiveUpdate final : public Operation {
 public:
  ConsecutiveUpdate(const Location& start, Batch<T> batch) : start_(start), batch_(std::move(batch)) {}

  const Location* next_stage() override {
    if (std::exchange(started_, true)) return nullptr;
    const std::vector<T>& operands = batch_.operands();
    start_.window->accumulate(start_.target, operands.size(),
                              {batch_.op(), dtype_of<T>, bytes_at(operands.data()), batch_.results().data});
    return &start_;
  }

 private:
  Location start_;
  Batch<T> batch_;
  bool started_ = false;
};

/// Listed elements, likewise. They are sorted and their repeats merged, so that few calls carry them.
template <Atomic T>
class ListedUpdate final : public Operation {
 public:
  ListedUpdate(const Location& start, Batch<T> batch, std::span<const std::size_t> indices)
      : start_(start), batch_(std::move(batch)), groups_(batch_.group(indices)) {
    if (std::floating_point<T> && (batch_.op() == AtomicOp::sum || batch_.op() == AtomicOp::prod)) deal_out_repeats();
    for (const Group& group : groups_) {
      indices_.push_back(group.index);
      operands_.push_back(batch_.folded(group));
    }
    if (batch_.results().data != nullptr) seen_.resize(groups_.size());
  }

  const Location* next_stage() override {
    if (!std::exchange(started_, true)) {
      start_.window->accumulate(
          start_.target, indices_,
          {batch_.op(), dtype_of<T>, bytes_at(operands_.data()), seen_.empty() ? nullptr : bytes_at(seen_.data())});
      return &start_;
    }
    for (std::size_t i = 0; i < seen_.size(); ++i) batch_.replay(groups_[i], seen_[i]);
    return nullptr;
  }

 private:
  using Group = typename Batch<T>::Group;

  // Merged operands would round differently. So all first operations go first, then all second ones, and so on.
  void deal_out_repeats() {
    std::vector<Group> left = std::exchange(groups_, {});
    while (!left.empty()) {
      for (Group& group : left) {
        groups_.push_back({group.index, group.begin, group.begin + 1});
        ++group.begin;
      }
      std::erase_if(left, [](const Group& group) { return group.begin == group.end; });
    }
  }

  Location start_;
  Batch<T> batch_;
  std::vector<Group> groups_;
  std::vector<std::size_t> indices_;
  std::vector<T> operands_;
  std::vector<T> seen_;
  bool started_ = false;
};

/// Any elements and any operation: each group's outcome is computed here, and swapped in if the element is unchanged.
template <Atomic T>
class SwappedUpdate final : public Operation {
 public:
  SwappedUpdate(const Location& start, Batch<T> batch, std::span<const std::size_t> indices)
      : start_(start),
        batch_(std::move(batch)),
        groups_(batch_.group(indices)),
        assumed_(groups_.size()),
        desired_(groups_.size()),
        seen_(groups_.size()) {}

  const Location* next_stage() override {
    const Stage stage = std::exchange(stage_, Stage::swapped);
    if (stage == Stage::fresh && batch_.op() != AtomicOp::compare_exchange) return load();

    std::size_t open = 0;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      if (stage == Stage::swapped && same_bits(seen_[i], assumed_[i])) continue;
      const T assumed = stage == Stage::fresh ? batch_.first_expected(groups_[i]) : seen_[i];
      const T desired = batch_.replay(groups_[i], assumed);
      if (stage != Stage::fresh && same_bits(desired, assumed)) continue;  // it took effect when the element was seen
      groups_[open] = groups_[i];
      assumed_[open] = assumed;
      desired_[open++] = desired;
    }
    groups_.resize(open);
    for (std::size_t i = 0; i < open; ++i) {
      start_.window->compare_and_swap(start_.target + groups_[i].index * sizeof(T), dtype_of<T>, bytes_at(&assumed_[i]),
                                      bytes_at(&desired_[i]), bytes_at(&seen_[i]));
    }
    return open > 0 ? &start_ : nullptr;
  }

 private:
  using Group = typename Batch<T>::Group;
  enum class Stage : std::uint8_t { fresh, loaded, swapped };

  const Location* load() {
    std::vector<std::size_t> indices(groups_.size());
    std::ranges::transform(groups_, indices.begin(), &Group::index);
    start_.window->accumulate(start_.target, indices,
                              {AtomicOp::load, dtype_of<T>, bytes_at(desired_.data()), bytes_at(seen_.data())});
    stage_ = Stage::loaded;
    return &start_;
  }

  Location start_;
  Batch<T> batch_;
  std::vector<Group> groups_;  // those still open
  std::vector<T> assumed_;
  std::vector<T> desired_;
  std::vector<T> seen_;
  Stage stage_ = Stage::fresh;
};

}  // namespace mullion::detail
