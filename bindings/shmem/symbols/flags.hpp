#pragma once

#include <algorithm>
#include <random>

#include "bindings/shmem/symbols/near.hpp"

namespace mullion::detail::shmem {

enum class Patience : std::uint8_t { tests, waits };

/// The variables of a wait or a test, and what they are compared with.
template <class T>
class Flags {
 public:
  /// `excluded` may be null. `values` has one for each variable if `step` is 1, and one for all if it is 0.
  Flags(Call call, Patience patience, T* variables, std::size_t count, const int* excluded, int comparison,
        const T* values, std::size_t step)
      : call_(call),
        patience_(patience),
        variables_(variables, count),
        excluded_(excluded),
        compare_(static_cast<Compare>(comparison - SHMEM_CMP_EQ)),
        values_(values),
        step_(step) {
    if (comparison < SHMEM_CMP_EQ || comparison > SHMEM_CMP_LE)
      refuse(call, "the comparison", comparison, "is none of SHMEM_CMP_EQ to SHMEM_CMP_LE");
  }

  /// Whether it has held for each.
  [[gnu::noinline]] bool all() {
    std::size_t passed = 0;
    return look([&] {
      while (passed < variables_.size() && (!is_included(passed) || holds(passed))) ++passed;
      return passed == variables_.size();
    });
  }

  /// The index of one for which it holds, or SIZE_MAX. A series of calls must come to each, so they start at random.
  [[gnu::noinline]] std::size_t any() {
    [[gnu::tls_model("initial-exec")]] static thread_local std::minstd_rand random;
    if (is_empty()) return SIZE_MAX;
    std::size_t index = random() % variables_.size();
    const bool is_found = look([&] {
      for (std::size_t left = variables_.size(); left > 0;
           --left, index = index + 1 < variables_.size() ? index + 1 : 0) {
        if (is_included(index) && holds(index)) return true;
      }
      return false;
    });
    return is_found ? index : SIZE_MAX;
  }

  /// Lists all for which it holds, and returns how many.
  [[gnu::noinline]] std::size_t some(std::size_t* indices) {
    std::size_t found = 0;
    if (is_empty()) return 0;
    look([&] {
      for (std::size_t i = 0; i < variables_.size(); ++i) {
        if (is_included(i) && holds(i)) indices[found++] = i;
      }
      return found > 0;
    });
    return found;
  }

  /// The value that was compared last.
  T seen{};

 private:
  [[nodiscard]] bool is_included(std::size_t i) const { return excluded_ == nullptr || excluded_[i] == 0; }

  [[nodiscard]] bool is_empty() const {
    return excluded_ == nullptr ? variables_.empty() : std::count(excluded_, excluded_ + variables_.size(), 0) == 0;
  }

  bool holds(std::size_t i) {
    seen = std::atomic_ref{variables_[i]}.load(std::memory_order_acquire);  // pairs with a signal, an atomic or a fence
    return satisfies(seen, compare_, values_[i * step_]);
  }

  bool look(Condition arrived) const {
    note_read();
    if (near_heap.has_far_pes) send_gathered();
    if (arrived()) return true;
    patience_ == Patience::waits ? wait(call_, std::as_bytes(variables_), arrived)
                                 : note_miss(call_, std::as_bytes(variables_));
    return patience_ == Patience::waits;
  }

  Call call_;
  Patience patience_;
  std::span<T> variables_;
  const int* excluded_;
  Compare compare_;
  const T* values_;
  std::size_t step_;
};

/// Waits for one variable, and returns the value that ended the wait.
template <class T>
T wait_for_one(Call call, T* variable, int comparison, T value) {
  Flags<T> flags{call, Patience::waits, variable, 1, nullptr, comparison, &value, 0};
  flags.all();
  return flags.seen;
}

}  // namespace mullion::detail::shmem
