#pragma once

#include <mullion/region.hpp>

namespace mullion {

/// An array with a part on every rank of a team, each of which every rank can read and write. Its memory is reused once
/// every rank has dropped its last handle; dropping waits for no other rank to do the same.
template <Element T>
class SharedRegion : public Region<T> {
 public:
  /// A region that tests false.
  SharedRegion() = default;

  /// Collective. `count` may differ by rank, or be 0. Every part is zeroed before any rank returns. If one rank cannot
  /// allocate, all throw, and the team stays usable.
  SharedRegion(const Team& team, Count count, Pages pages = Pages::touched)
      : Region<T>(detail::allocate_shared(team, count, detail::layout_of<T>, pages)) {}

  /// `region` again as what it is. An Error if it is one-sided.
  explicit SharedRegion(const Region<T>& region) : Region<T>(region) {
    detail::check_kind(detail::RegionAccess::view_of(region), RegionKind::shared);
  }

  /// Collective. The same as the first, but where there is no room all ranks get a region that tests false.
  [[nodiscard]] static SharedRegion try_allocate(const Team& team, Count count, Pages pages = Pages::touched) {
    return detail::try_to_allocate<SharedRegion>(team, count, pages);
  }

  /// As Region's.
  [[nodiscard]] SharedRegion subregion(Count offset, Count count) const {
    return SharedRegion{Region<T>::subregion(offset, count)};
  }
  template <Element U>
  [[nodiscard]] SharedRegion<U> as() const {
    return SharedRegion<U>{Region<T>::template as<U>()};
  }

  /// Collective and optional: completes all ranks' operations on the whole allocation, and gives its memory back now.
  /// Later use through any handle is an Error.
  void close() const { detail::close_region(detail::RegionAccess::view_of(*this)); }

 private:
  friend struct detail::RegionAccess;
  explicit SharedRegion(detail::RegionView view) : Region<T>(std::move(view)) {}
};

/// Collective. A region whose part on this rank is `buffer`, as it is. The buffer must stay where it is until close()
/// returns, or else until no rank uses the region any more. Other ranks reach it through MPI, even within a node.
template <OutputBuffer B>
requires detail::Borrowable<B> && std::ranges::range<B>
[[nodiscard]] auto expose(const Team& team, B&& buffer) {
  using T = detail::ElementOf<B>;
  return detail::RegionAccess::make<SharedRegion<T>>(
      detail::expose_bytes(team, std::as_writable_bytes(detail::elements_of(buffer)), detail::layout_of<T>));
}

/// Not collective. Finds the team's SharedRegion in whose part on this rank `local` lies, and gives the part of `rank`
/// from the same byte on. An Error if there is no such region.
template <Element T>
[[nodiscard]] Remote<T> remote_at(const Team& team, int rank, const T* local) {
  return detail::RegionAccess::make<Remote<T>>(detail::find_part(team, local, rank, detail::layout_of<T>));
}

}  // namespace mullion

/// As Region's.
template <class T>
struct std::hash<mullion::SharedRegion<T>> : std::hash<mullion::Region<T>> {};
