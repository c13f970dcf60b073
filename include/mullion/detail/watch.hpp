#pragma once

#include <mullion/detail/atomic.hpp>
#include <mullion/detail/region.hpp>

#include <atomic>
#include <optional>
#include <utility>

namespace mullion::detail {

/// Waits until `arrived`, which looks at this rank's part.
void wait_for_signal(const Part& own, Condition arrived);

/// Whether `arrived`, after a turn of progress if need be.
bool test_signal(const Part& own, Condition arrived);

[[noreturn]] void refuse_endless_wait();

/// Some elements of this rank's part, and what they are to be compared with.
template <Atomic T, class Indices>
struct Watch {
  Watch(const RegionView& view, Indices watched, Compare comparison, T awaited)
      : own(borrow_own_part(view, sizeof(T))), indices(std::move(watched)), compare(comparison), value(awaited) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (!own.reaches(indices[i], 1)) check_range("wait_until or test", own, indices[i], 1);
    }
  }

  [[nodiscard]] T load(Count index) const {
    // pairs with the release of a signal, and with every atomic
    return std::atomic_ref{reinterpret_cast<T*>(own.address)[index.value()]}.load(std::memory_order_acquire);
  }

  [[nodiscard]] bool holds(std::size_t position) const {
    return detail::holds(load(indices[position]), compare, value);
  }

  [[nodiscard]] std::optional<std::size_t> first_that_holds() const {
    for (std::size_t position = 0; position < indices.size(); ++position) {
      if (holds(position)) return indices[position].value();
    }
    return std::nullopt;
  }

  /// Moves `position` past those for which it holds. True at the end.
  bool hold_from(std::size_t& position) const {
    while (position < indices.size() && holds(position)) ++position;
    return position == indices.size();
  }

  Part own;
  Indices indices;
  Compare compare;
  T value;
};

}  // namespace mullion::detail
