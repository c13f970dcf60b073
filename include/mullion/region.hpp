#pragma once

#include <mullion/all_remotes.hpp>
#include <mullion/detail/watch.hpp>
#include <mullion/remote.hpp>
#include <mullion/team.hpp>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace mullion {

/// A handle to a region of any kind, or to a piece of one. Copies refer to the same memory, and keep it alive.
/// Nothing here is collective.
template <Element T>
class Region {
 public:
  /// A region that tests false.
  Region() = default;

  /// False if it is a handle to nothing. A closed region still tests true.
  explicit operator bool() const noexcept { return view_.region != nullptr; }

  /// This rank's part. It is valid until close(), MPI_Finalize, or the last handle is dropped.
  [[nodiscard]] std::span<T> local() const {
    const std::span<std::byte> bytes = detail::local_bytes(view_);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// The first element of this rank's part.
  [[nodiscard]] T* data() const { return local().data(); }

  /// Elements in this rank's part.
  [[nodiscard]] std::size_t size() const { return local().size(); }

  /// The part of `rank`. Of a one-sided region, all but the owner's are empty.
  [[nodiscard]] Remote<T> on(int rank) const {
    return detail::RegionAccess::make<Remote<T>>(detail::part_of(view_, rank, sizeof(T)));
  }

  /// The part of `rank`, from the element on that has the same index as `local` has in this rank's part.
  [[nodiscard]] Remote<T> on(int rank, const T* local) const {
    return detail::RegionAccess::make<Remote<T>>(detail::part_from(view_, local, rank, sizeof(T)));
  }

  /// The parts of all ranks.
  [[nodiscard]] AllRemotes<T> on_all() const { return detail::RegionAccess::make<AllRemotes<T>>(view_); }

  /// `count` elements from `offset` on, of every part. They must lie within the largest; a smaller part has those that
  /// it has.
  [[nodiscard]] Region subregion(Count offset, Count count) const {
    return Region{detail::narrow(view_, offset, count, sizeof(T))};
  }

  /// The same bytes as another type. An Error if some part is not a whole number of `U`, or not aligned for it.
  template <Element U>
  [[nodiscard]] Region<U> as() const {
    detail::check_layout(view_, detail::layout_of<U>);
    return Region<U>{view_};
  }

  // Waiting for other ranks' signals and atomics, on elements of this rank's part. Whatever a rank completed before it
  // updated the element is then visible. `indices` is a list of any integer type.

  /// Waits until `element compare value`, and returns the element.
  T wait_until(Count index, Compare compare, T value) const requires Atomic<T> {
    const detail::Watch watch{view_, std::array{index}, compare, value};
    T seen{};
    detail::wait_for_signal(watch.own, [&] { return detail::holds(seen = watch.load(index), compare, value); });
    return seen;
  }

  /// Waits until that holds for one of the elements, and returns its index. An Error if there are none.
  template <detail::IntegersOrBraces List = detail::Braces>
  std::size_t wait_until_any(const List& indices, Compare compare, T value) const requires Atomic<T> {
    const detail::Watch watch{view_, detail::Integers{indices}, compare, value};
    if (watch.indices.size() == 0) detail::refuse_endless_wait();
    std::optional<std::size_t> found;
    detail::wait_for_signal(watch.own, [&] { return (found = watch.first_that_holds()).has_value(); });
    return found.value_or(0);
  }

  /// Waits until that has held for each of the elements.
  template <detail::IntegersOrBraces List = detail::Braces>
  void wait_until_all(const List& indices, Compare compare, T value) const requires Atomic<T> {
    const detail::Watch watch{view_, detail::Integers{indices}, compare, value};
    std::size_t passed = 0;
    detail::wait_for_signal(watch.own, [&] { return watch.hold_from(passed); });
  }

  /// The same three without waiting. They drive progress, and a loop over one throws if a rank aborts or throws.
  [[nodiscard]] bool test(Count index, Compare compare, T value) const requires Atomic<T> {
    const detail::Watch watch{view_, std::array{index}, compare, value};
    return detail::test_signal(watch.own, [&] { return watch.holds(0); });
  }
  template <detail::IntegersOrBraces List = detail::Braces>
  [[nodiscard]] std::optional<std::size_t> test_any(const List& indices, Compare compare,
                                                    T value) const requires Atomic<T> {
    const detail::Watch watch{view_, detail::Integers{indices}, compare, value};
    std::optional<std::size_t> found;
    detail::test_signal(watch.own, [&] { return (found = watch.first_that_holds()).has_value(); });
    return found;
  }
  template <detail::IntegersOrBraces List = detail::Braces>
  [[nodiscard]] bool test_all(const List& indices, Compare compare, T value) const requires Atomic<T> {
    const detail::Watch watch{view_, detail::Integers{indices}, compare, value};
    std::size_t passed = 0;
    return detail::test_signal(watch.own, [&] { return watch.hold_from(passed); });
  }

  /// Whether it is a SharedRegion or a OneSidedRegion, to which it converts explicitly.
  [[nodiscard]] RegionKind kind() const { return detail::kind_of(view_); }

  /// Names the allocation. It is the same on all ranks and in every piece, and 0 for a region that tests false.
  [[nodiscard]] std::uint64_t id() const { return detail::id_of(view_); }

  /// Whether both are the same elements of the same allocation.
  friend bool operator==(const Region&, const Region&) = default;

  /// "region 5f3a9c0d12e47b86: 100 float64 on rank 2"
  friend std::string to_string(const Region& region) { return detail::describe(region.view_, dtype_of<T>, sizeof(T)); }

  /// Writes that text.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Region& region) {
    return stream << to_string(region);
  }

 protected:
  explicit Region(detail::RegionView view) : view_(std::move(view)) {}

 private:
  template <Element U>
  friend class Region;
  friend struct detail::RegionAccess;

  detail::RegionView view_;
};

namespace detail {

template <class Handle>
Handle try_to_allocate(const Team& team, Count count, Pages pages) {
  try {
    return Handle{team, count, pages};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || is_broken(team)) throw;
    return {};
  }
}

}  // namespace detail
}  // namespace mullion

/// By id(), so all pieces of one allocation have the same hash.
template <class T>
struct std::hash<mullion::Region<T>> {
  std::size_t operator()(const mullion::Region<T>& region) const { return region.id(); }
};
