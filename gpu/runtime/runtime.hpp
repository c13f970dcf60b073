#pragma once

#include <map>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "gpu/runtime/peer_buffers.hpp"
#include "lib/text.hpp"

namespace mullion::detail {

/// The process's GPUs. Nothing here waits for a kernel that waits for a peer.
class GpuRuntime final : public DeviceRuntime {
 public:
  int device_count() override;
  std::optional<Device> device_of(const void* address) override;
  void await_programs_copies(Device device, const void* buffer) override;
  void start_copy(Device device, std::byte* to, const std::byte* from, std::size_t bytes) override;
  void finish_copies(Device device) override;
  PooledMemory take_pinned(Device device, std::size_t bytes) override;
  PooledMemory take_on(Device device, std::size_t bytes) override;
  [[nodiscard]] bool makes_single_passes(std::optional<Switch> setting) const override;
  std::size_t identity_of(Device device) override { return state_of(device).identity; }
  bool may_use_peers(Device device) override;
  std::optional<ExportedBuffer> export_buffer(Device device, std::span<const std::byte> buffer) override;
  PooledMemory map_buffer(Device device, const ExportedBuffer& buffer) override {
    return peer_buffers_.map_buffer(device, buffer);
  }
  void fold(Device device, const Folds& folds) override;
  [[nodiscard]] std::span<const char* const> mpi_queries() const override;

  /// Like take_on(), for memory that is written while a kernel watches.
  PooledMemory take_coherent(Device device, std::size_t bytes);

  /// Complete on return.
  void copy(Device device, std::byte* to, std::span<const std::byte> from);
  void zero(Device device, std::span<std::byte> memory);

  /// Zeros that the node's other GPUs can map, and write while this one's kernels watch.
  DeviceMemory allocate_shareable(Device device, std::size_t bytes);

  /// The stream of those copies.
  hipStream_t stream_of(Device device) { return state_of(device).side_stream.get(); }

  /// On the current device, which is `device`.
  void start_folds(Device device, const Folds& folds, hipStream_t stream);

 private:
  using Allocator = hipError_t (*)(void** memory, std::size_t bytes);

  // Of pieces of one size, which never go back to the runtime, since that would wait for all kernels.
  using Pool = std::tuple<Device, Allocator, std::size_t>;

  struct DeviceState {
    explicit DeviceState(Device device);

    OwnedStream side_stream;
    OwnedStream following_stream;  // which follows the default stream, but unlike that does not wait for all others
    Event marker;
    std::size_t identity;
    int multiprocessors = 0;
    mutable std::once_flag loading{};
    mutable bool has_kernels = false;  // which it lacks unless they were built for its architecture
  };

  const DeviceState& state_of(Device device);
  PooledMemory take(Device device, Allocator allocate, std::size_t bytes);

  PeerBuffers peer_buffers_;
  std::atomic<bool> is_started_{false};

  std::mutex mutex_;
  std::map<Device, DeviceState> devices_;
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

/// Why a kernel on `device` cannot use the buffer. Empty if it can.
std::optional<std::string> unfit_for_kernel(const void* buffer, Device device);

/// An Error that starts with `what` unless it can.
template <class... What>
void check_buffer(const void* buffer, Device device, const What&... what) {
  if (const std::optional<std::string> why = unfit_for_kernel(buffer, device))
    fail(ErrorCode::invalid_argument, what..., " ", *why);
}

}  // namespace mullion::detail
