#pragma once

#include <mullion/remote.hpp>
#include <mullion/team.hpp>

#include <cstdint>
#include <functional>
#include <iosfwd>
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

  /// The part of `rank`.
  [[nodiscard]] Remote<T> on(int rank) const { return Remote<T>{detail::part_of(view_, rank, sizeof(T))}; }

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

  /// Names the allocation. It is the same on all ranks and in every piece, and 0 for a region that tests false.
  [[nodiscard]] std::uint64_t id() const { return detail::id_of(view_); }

  /// Whether both are the same elements of the same allocation.
  friend bool operator==(const Region&, const Region&) = default;

  /// "region 5f3a9c0d12e47b86: 100 float64 on rank 2"
  friend std::string to_string(const Region& region) { return detail::describe(region.view_, dtype_of<T>, sizeof(T)); }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Region& region) {
    return stream << to_string(region);
  }

 protected:
  explicit Region(detail::RegionView view) : view_(std::move(view)) {}

  [[nodiscard]] const detail::RegionView& view() const { return view_; }

 private:
  template <Element U>
  friend class Region;

  detail::RegionView view_;
};

/// An array with a part on every rank of a team, each of which every rank can read and write. Its memory is reused once
/// every rank has dropped its last handle; dropping waits for nobody.
template <Element T>
class SharedRegion : public Region<T> {
 public:
  /// A region that tests false.
  SharedRegion() = default;

  /// Collective. `count` may differ by rank, or be 0. Every part is zeroed before any rank returns. If one rank cannot
  /// allocate, all throw, and the team stays usable.
  SharedRegion(const Team& team, Count count) : Region<T>(detail::allocate_region(team, count, detail::layout_of<T>)) {}

  /// Collective. The same, but where there is no room all ranks get a region that tests false.
  [[nodiscard]] static SharedRegion try_allocate(const Team& team, Count count) {
    try {
      return SharedRegion{team, count};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      return {};
    }
  }

  /// Collective and optional: gives the memory back now. Later use through any handle is an Error.
  void close() const { detail::close_region(this->view()); }
};

}  // namespace mullion

template <class T>
struct std::hash<mullion::Region<T>> {
  std::size_t operator()(const mullion::Region<T>& region) const { return region.id(); }
};

template <class T>
struct std::hash<mullion::SharedRegion<T>> : std::hash<mullion::Region<T>> {};
