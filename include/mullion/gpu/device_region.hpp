#pragma once

#include <mullion/detail/region.hpp>
#include <mullion/detail/remote.hpp>
#include <mullion/gpu/handles.hpp>

#include <array>
#include <bit>
#include <span>
#include <utility>
#include <vector>

namespace mullion {

namespace detail {

RegionView allocate_on_device(const Team& team, Count count, std::size_t element_size);
void close_on_device(const RegionView& view);
RegionOnDevice region_on_device(const RegionView& view);
void put_on_device(const Part& part, Count offset, std::span<const std::byte> bytes);
void get_from_device(const Part& part, Count offset, std::span<std::byte> bytes);

}  // namespace detail

namespace gpu {

/// One rank's part of a DeviceRegion, as the host sees it. It keeps the region alive. Its operations are complete on
/// return, and are in no stream's order. Their buffers are in host or GPU memory. An access outside the part is an
/// Error that has touched nothing.
template <Element T>
class DeviceRemote {
 public:
  /// A remote that tests false.
  DeviceRemote() = default;

  /// False if it is a handle to nothing.
  explicit operator bool() const noexcept { return part_.region != nullptr; }

  /// The rank that owns the part.
  [[nodiscard]] int rank() const { return part_.rank; }

  /// Elements in the part.
  [[nodiscard]] std::size_t size() const { return part_.count; }

  /// The part's first element, for this rank's GPU, if that reaches it; otherwise null.
  [[nodiscard]] T* direct() const { return part_.has_mapped(0, 0) ? reinterpret_cast<T*>(part_.address) : nullptr; }

  /// Writes one element.
  void put(Count offset, const T& value) const {
    detail::put_on_device(part_, offset, std::as_bytes(std::span{&value, 1}));
  }

  /// Writes `values`.
  template <detail::BufferOf<T> B>
  void put(Count offset, const B& values) const {
    detail::put_on_device(part_, offset, std::as_bytes(detail::elements_of(values)));
  }

  /// Reads one element.
  [[nodiscard]] T get(Count offset) const {
    std::array<std::byte, sizeof(T)> bytes{};
    detail::get_from_device(part_, offset, bytes);
    return std::bit_cast<T>(bytes);
  }

  /// Fills `values`.
  template <detail::BufferOf<T> B>
  requires OutputBuffer<B>
  void get(Count offset, B&& values) const {
    detail::get_from_device(part_, offset, std::as_writable_bytes(detail::elements_of(values)));
  }

  /// Reads `count` elements into a new vector.
  [[nodiscard]] std::vector<T> get(Count offset, Count count) const requires detail::VectorElement<T> {
    detail::check_range("get", part_, offset, count);
    std::vector<T> values(count.value());
    get(offset, values);
    return values;
  }

 private:
  friend struct detail::RegionAccess;
  explicit DeviceRemote(detail::Part part) : part_(std::move(part)) {}

  detail::Part part_;
};

/// An array with a part in the GPU memory of every rank of a team. A node's GPUs reach each other's parts. Copies are
/// handles to the same region. Its memory goes back at the team's next DeviceRegion after all ranks have dropped it.
template <Element T>
class DeviceRegion {
 public:
  /// A region that tests false.
  DeviceRegion() = default;

  /// Collective, on the team's GPU. `count` may differ by rank, or be 0. Every part is zeroed before any rank returns.
  /// If one rank cannot allocate, all throw, and the team stays usable.
  DeviceRegion(const Team& team, Count count) : view_(detail::allocate_on_device(team, count, sizeof(T))) {}

  /// False if it is a handle to nothing. A closed region still tests true.
  explicit operator bool() const noexcept { return view_.region != nullptr; }

  /// This rank's part, which the host must not touch. It is valid until close(), MPI_Finalize, or the last handle is
  /// dropped.
  [[nodiscard]] std::span<T> local() const {
    const std::span<std::byte> bytes = detail::local_bytes(view_);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// The first element of this rank's part.
  [[nodiscard]] T* data() const { return local().data(); }

  /// Elements in this rank's part.
  [[nodiscard]] std::size_t size() const { return local().size(); }

  /// The part of `rank`.
  [[nodiscard]] DeviceRemote<T> on(int rank) const {
    return detail::RegionAccess::make<DeviceRemote<T>>(detail::part_of(view_, rank, sizeof(T)));
  }

  /// The part of `rank`, from the element on that has the same index as `local` has in this rank's part.
  [[nodiscard]] DeviceRemote<T> on(int rank, const T* local) const {
    return detail::RegionAccess::make<DeviceRemote<T>>(detail::part_from(view_, local, rank, sizeof(T)));
  }

  /// What a kernel takes, by value. The region must outlive the kernel.
  [[nodiscard]] RegionHandle<T> handle() const { return {detail::region_on_device(view_)}; }

  /// Collective and optional: waits for all ranks' GPUs, and gives the memory back now. Later use is an Error.
  void close() const { detail::close_on_device(view_); }

  /// Whether both are handles to the same region.
  friend bool operator==(const DeviceRegion&, const DeviceRegion&) = default;

 private:
  friend struct detail::RegionAccess;

  detail::RegionView view_;
};

}  // namespace gpu
}  // namespace mullion
