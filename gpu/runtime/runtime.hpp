#pragma once

#include <map>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "gpu/runtime/handles.hpp"
#include "lib/text.hpp"

namespace mullion::detail {

/// The process's GPUs. Nothing here waits for the program's streams, or for a kernel that waits for a peer.
class GpuRuntime final : public DeviceRuntime {
 public:
  int device_count() override;
  std::optional<Device> device_of(const void* address) override;
  void start_copy(Device device, std::byte* to, const std::byte* from, std::size_t bytes) override;
  void finish_copies(Device device) override;
  PooledMemory take_pinned(Device device, std::size_t bytes) override;
  PooledMemory take_on(Device device, std::size_t bytes) override;
  [[nodiscard]] std::span<const char* const> mpi_queries() const override;

  /// Like take_on(), for memory that is written while a kernel watches.
  PooledMemory take_coherent(Device device, std::size_t bytes);

  /// Complete on return.
  void copy(Device device, std::byte* to, std::span<const std::byte> from);
  void zero(Device device, std::span<std::byte> memory);

  /// Zeros that the node's other GPUs can map, and write while this one's kernels watch.
  DeviceMemory allocate_shareable(Device device, std::size_t bytes);

  /// The stream of those copies.
  hipStream_t stream_of(Device device);

 private:
  using Allocator = hipError_t (*)(void** memory, std::size_t bytes);

  // Of pieces of one size, which never go back to the runtime, since that would wait for all kernels.
  using Pool = std::tuple<Device, Allocator, std::size_t>;

  PooledMemory take(Device device, Allocator allocate, std::size_t bytes);

  std::mutex mutex_;
  std::map<Device, hipStream_t> streams_;
  std::map<Pool, std::vector<std::byte*>> spare_;
};

GpuRuntime& gpu_runtime();

/// Has an Error of `action`, which knows only of this process, name the rank.
template <class Action>
void naming_rank(int rank, Action action) {
  try {
    action();
  } catch (const Error& error) {
    fail(error.code(), "rank ", rank, ": ", error.what());
  }
}

/// An Error that starts with `what` unless a kernel on `device` can use the buffer.
void check_buffer(std::string_view what, const void* buffer, Device device);

}  // namespace mullion::detail
