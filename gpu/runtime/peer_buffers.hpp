#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <random>
#include <vector>

#include "gpu/runtime/vendor.hpp"

namespace mullion::detail {

/// Lets a node's processes map the buffers that each other's programs have allocated. Mapping takes as long as many
/// calls, so mappings are kept. They go by the runtime's number for an allocation, which unlike its address is never
/// used again.
class PeerBuffers {
 public:
  // See DeviceRuntime. The first is for the current device.
  std::optional<ExportedBuffer> export_buffer(std::span<const std::byte> buffer);
  PooledMemory map_buffer(Device device, const ExportedBuffer& buffer);

 private:
  struct Export {
    GpuAllocation allocation;
    hipIpcMemHandle_t handle;
  };

  struct Mapping {
    Device device;
    ExportedBuffer buffer;
    PooledMemory start;
  };

  static void unmap(std::list<Mapping> mappings);

  // The ids of processes in different containers may be the same.
  std::uint64_t process_ = std::uint64_t{std::random_device{}()} << 32U | std::random_device{}();

  std::mutex mutex_;
  std::vector<Export> exports_;
  std::size_t exports_made_ = 0;
  std::uint64_t generation_ = 0;
  std::list<Mapping> mappings_;  // the last used first
};

}  // namespace mullion::detail
