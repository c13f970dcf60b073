#pragma once

#include <mullion/remote.hpp>
#include <mullion/team.hpp>

#include <memory>
#include <span>

namespace mullion {

/// An array with a part on every rank of a team, each of which every rank can read and write. Copies are handles to the
/// same memory. Its memory is reused once every rank has dropped its last handle; dropping waits for nobody.
template <Element T>
class SharedRegion {
 public:
  /// A region that tests false.
  SharedRegion() = default;

  /// Collective. `count` may differ by rank, or be 0. Every part is zeroed before any rank returns. If one rank cannot
  /// allocate, all throw, and the team stays usable.
  SharedRegion(const Team& team, Count count)
      : region_(detail::allocate_region(team, count, {sizeof(T), alignof(T)})) {}

  explicit operator bool() const noexcept { return region_ != nullptr; }

  /// This rank's part. It is valid until close(), MPI_Finalize, or the last handle is dropped.
  [[nodiscard]] std::span<T> local() const {
    const std::span<std::byte> bytes = detail::local_bytes(region_.get());
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// Elements in this rank's part.
  [[nodiscard]] std::size_t size() const { return local().size(); }

  /// The part of `rank`.
  [[nodiscard]] Remote<T> on(int rank) const { return Remote<T>{detail::part_of(region_, rank)}; }

  /// Collective and optional: gives the memory back now. Later use through any handle is an Error.
  void close() const { detail::close_region(region_.get()); }

  friend bool operator==(const SharedRegion&, const SharedRegion&) = default;

 private:
  std::shared_ptr<detail::RegionBase> region_;
};

}  // namespace mullion
