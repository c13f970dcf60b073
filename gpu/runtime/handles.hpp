#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

#include "lib/device/runtime.hpp"

// Owning types for what the GPU runtime hands out.
namespace mullion::detail {

/// Turns a failure of the runtime into an Error.
void check_gpu(hipError_t status, std::string_view function);

/// Whether a call that is allowed to fail did not. The program's hipGetLastError() does not hear of it.
bool succeeds(hipError_t status);

/// For the result of a query of a stream or an event.
bool is_finished(hipError_t status, std::string_view function);

/// The calling thread's. An Error if there is no GPU.
Device current_device();

/// Makes a device the thread's current one for a while.
class UsingDevice {
 public:
  explicit UsingDevice(Device device);
  UsingDevice(const UsingDevice&) = delete;
  UsingDevice& operator=(const UsingDevice&) = delete;
  ~UsingDevice();

 private:
  Device former_;
  Device device_;
};

// Freeing and unmapping wait for all of the device's kernels.
struct FreeOnDevice {
  void operator()(std::byte* memory) const { succeeds(hipFree(memory)); }
};
struct UnmapFromDevice {
  void operator()(std::byte* memory) const { succeeds(hipIpcCloseMemHandle(memory)); }
};
struct DestroyEvent {
  void operator()(hipEvent_t event) const { succeeds(hipEventDestroy(event)); }
};

using DeviceMemory = std::unique_ptr<std::byte, FreeOnDevice>;
using PeerMemory = std::unique_ptr<std::byte, UnmapFromDevice>;
using Event = std::unique_ptr<std::remove_pointer_t<hipEvent_t>, DestroyEvent>;

/// On the current device, without timing.
Event make_event();

/// What another process of the node needs to map some device memory.
struct IpcHandle {
  hipIpcMemHandle_t handle{};
  bool is_valid = false;
};

IpcHandle ipc_handle_of(const DeviceMemory& memory);

/// For the current device. Null if that cannot reach it.
PeerMemory map_peer_memory(const IpcHandle& ipc_handle);

}  // namespace mullion::detail
