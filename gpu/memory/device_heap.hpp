#pragma once

#include <mullion/detail/region.hpp>
#include <mullion/gpu/handles.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/memory/device_proxy.hpp"
#include "gpu/runtime/handles.hpp"

namespace mullion::detail {

/// The memory of a team's device regions. Each part is an allocation of its own, which the node's other GPUs map.
class DeviceHeap {
 public:
  struct Allocation {
    std::uint64_t id = 0;
    std::vector<DevicePart> parts;
    const DevicePart* parts_on_device = nullptr;
  };

  DeviceHeap(TeamContext& context, Device device);

  /// Collective. Zeroed memory, or the same Error on all ranks. `region` is marked as closed when the memory goes.
  Allocation allocate(Count count, std::size_t element_size, RegionBase& region);

  /// Collective. The same for memory that only kernels use, and that lasts as long as the team.
  const DevicePart* allocate_for_kernels(std::size_t bytes);

  /// Where an address lies in this rank's part of a region.
  struct Place {
    std::uint64_t id;
    std::size_t offset;
    std::span<const DevicePart> parts;
  };

  /// Empty unless all ranks map all parts of that region, and make single passes.
  std::optional<Place> find(const std::byte* address);

  /// Whether the team has ever had such a region. The same on all ranks.
  [[nodiscard]] bool has_had_mapped_region() const { return has_had_mapped_region_; }

  /// This rank has let go of a region.
  void drop(std::uint64_t id) noexcept;

  /// Collective. The regions that all ranks have let go of.
  std::vector<std::uint64_t> dropped_everywhere();

  /// Collective, and all ranks must have arrived. Waits for their GPUs.
  void free(std::span<const std::uint64_t> ids);

  /// For the team's end. Waits for this rank's GPU, and closes all regions.
  void disconnect() noexcept;

  [[nodiscard]] DeviceProxy& proxy() { return proxy_; }

 private:
  struct Lease {
    DeviceMemory memory;
    PooledMemory parts_on_device;
    std::vector<PeerMemory> mappings;
    RegionBase* region = nullptr;
    bool is_dropped = false;
    std::vector<DevicePart> mapped_parts{};  // empty unless it can serve a single pass
  };

  Allocation lease(Count count, std::size_t element_size, RegionBase* region);
  template <class Action>
  void on_each_gpu(Action action);
  void unmap(Lease& lease);
  std::byte* start_of(std::uint64_t id);

  TeamContext& context_;
  Device device_;
  DeviceProxy proxy_;
  std::uint64_t last_id_ = 0;
  bool has_had_mapped_region_ = false;

  std::mutex mutex_;
  std::map<std::uint64_t, Lease> leases_;
};

}  // namespace mullion::detail
