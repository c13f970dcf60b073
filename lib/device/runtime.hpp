#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

// GPU memory as a kind of memory. gpu/ provides it, from a library of its own, so that this one needs no GPU runtime.
namespace mullion::detail {

enum class MemoryKind : std::uint8_t { host, device };

/// A GPU, as its runtime numbers it.
enum class Device : int {};

/// Memory that goes back to its pool with the last handle.
using PooledMemory = std::shared_ptr<std::byte>;

/// What the layers before gpu/ need of a GPU runtime. Any thread may call it.
class DeviceRuntime {
 public:
  DeviceRuntime() = default;
  DeviceRuntime(const DeviceRuntime&) = delete;
  DeviceRuntime& operator=(const DeviceRuntime&) = delete;
  virtual ~DeviceRuntime() = default;

  [[nodiscard]] virtual int device_count() = 0;

  /// Empty for memory that the host can touch, which managed memory is.
  [[nodiscard]] virtual std::optional<Device> device_of(const void* address) = 0;

  /// One device's copies run in order, and beside the program's streams. Either end may be any memory.
  virtual void start_copy(Device device, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  virtual void finish_copies(Device device) = 0;

  [[nodiscard]] virtual PooledMemory take_pinned(Device device, std::size_t bytes) = 0;
  [[nodiscard]] virtual PooledMemory take_on(Device device, std::size_t bytes) = 0;

  /// The functions by which an MPI says that it takes this runtime's pointers.
  [[nodiscard]] virtual std::span<const char* const> mpi_queries() const = 0;
};

/// What a pointer of the program's may be.
enum class GpuPresence : std::uint8_t {
  none,     ///< The machine has no GPU.
  dormant,  ///< It has one, but the process has loaded no runtime so far.
  usable,   ///< device_runtime() knows the pointers.
  foreign,  ///< The process has loaded a runtime for which Mullion was not built.
};

/// Loads gpu/'s library once the program has loaded the runtime for which that was built, and never before.
GpuPresence gpu_presence();

/// Null unless a GPU is usable.
DeviceRuntime* device_runtime();

/// For gpu/'s library, as it is loaded.
void register_device_runtime(DeviceRuntime& runtime);

extern std::atomic<bool> is_known_to_have_no_gpu;

/// Where there is no GPU, this is all that a call pays for them.
inline bool may_have_gpu() { return !is_known_to_have_no_gpu.load(std::memory_order_relaxed); }

inline bool has_foreign_gpu() { return may_have_gpu() && gpu_presence() == GpuPresence::foreign; }

inline std::optional<Device> device_of(const void* address) {
  if (!may_have_gpu()) [[likely]] {
    return std::nullopt;
  }
  DeviceRuntime* const runtime = address != nullptr ? device_runtime() : nullptr;
  return runtime != nullptr ? runtime->device_of(address) : std::nullopt;
}

}  // namespace mullion::detail
