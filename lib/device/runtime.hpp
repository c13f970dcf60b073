#pragma once

#include <array>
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

/// A setting whose default depends on the GPU.
enum class Switch : std::uint8_t { automatic, on, off };

/// What another process of the node needs to map a buffer of the program's.
struct ExportedBuffer {
  std::uint64_t process = 0;
  std::uint64_t generation = 0;  ///< grows once that process has freed something that it had exported
  std::uint64_t allocation = 0;
  std::size_t offset = 0;
  std::array<std::byte, 64> handle{};
};

/// A program may rely on a rank sending this much without waiting for the receivers, as it does through slots or rings.
/// A rank whose buffer is read in place must wait.
inline constexpr std::size_t most_sent_ahead = std::size_t{2} << 20U;

struct Folds;

/// What the layers before gpu/ need of a GPU runtime. Any thread may call it.
class DeviceRuntime {
 public:
  DeviceRuntime() = default;
  DeviceRuntime(const DeviceRuntime&) = delete;
  DeviceRuntime& operator=(const DeviceRuntime&) = delete;
  virtual ~DeviceRuntime() = default;

  /// It starts the runtime, which then reads once and for all which GPUs the process may see.
  [[nodiscard]] virtual int device_count() = 0;

  /// Empty for memory that the host can touch, which managed memory is. It does not start the runtime.
  [[nodiscard]] virtual std::optional<Device> device_of(const void* address) = 0;

  /// Comes before any use of a program's buffer, since hipMemcpy and hipMemset may return before they have written it.
  virtual void await_programs_copies(Device device, const void* buffer) = 0;

  /// One device's copies run in order, and beside the program's streams. Either end may be any memory.
  virtual void start_copy(Device device, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  virtual void finish_copies(Device device) = 0;

  [[nodiscard]] virtual PooledMemory take_pinned(Device device, std::size_t bytes) = 0;
  [[nodiscard]] virtual PooledMemory take_on(Device device, std::size_t bytes) = 0;

  /// Whether it does under that setting.
  [[nodiscard]] virtual bool makes_single_passes(std::optional<Switch> setting) const = 0;

  /// The same for one GPU in all of a node's processes.
  [[nodiscard]] virtual std::size_t identity_of(Device device) = 0;

  /// Whether the next three may be used now. Not while a kernel may be waiting for another rank, since they may wait
  /// for that kernel.
  [[nodiscard]] virtual bool may_use_peers(Device device) = 0;

  /// Empty unless the buffer lies in one allocation on `device`, of memory that can be exported.
  [[nodiscard]] virtual std::optional<ExportedBuffer> export_buffer(Device device,
                                                                    std::span<const std::byte> buffer) = 0;

  /// Null if `device` cannot reach it.
  [[nodiscard]] virtual PooledMemory map_buffer(Device device, const ExportedBuffer& buffer) = 0;

  /// Complete on return, or on an Error.
  virtual void fold(Device device, const Folds& folds) = 0;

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

/// Null unless the presence is `usable`. The process may still see no GPU.
DeviceRuntime* device_runtime();

/// How many it sees. This starts the runtime.
inline int visible_devices() { return device_runtime() != nullptr ? device_runtime()->device_count() : 0; }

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
