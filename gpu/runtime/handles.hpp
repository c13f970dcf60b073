#pragma once

#include <hip/hip_runtime.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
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

/// While the program captures a graph, on any thread, most calls of the runtime would make that fail. They do not while
/// the calling thread has one of these.
class BesideCapture {
 public:
  BesideCapture() { succeeds(hipThreadExchangeStreamCaptureMode(&mode_)); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { succeeds(hipThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

/// Makes a device the thread's current one for a while, beside any capture.
class UsingDevice {
 public:
  explicit UsingDevice(Device device);
  UsingDevice(const UsingDevice&) = delete;
  UsingDevice& operator=(const UsingDevice&) = delete;
  ~UsingDevice();

 private:
  Device former_;
  Device device_;
  std::optional<BesideCapture> beside_capture_;  // only once the device is set, lest CUDA make a context on another
};

/// For work of the program's, which may in turn be waiting for the call that waits for it.
inline constexpr std::chrono::milliseconds longest_wait_for_program{500};

// Freeing and unmapping wait for all of the device's kernels.
struct FreeOnDevice {
  void operator()(std::byte* memory) const { succeeds(hipFree(memory)); }
};
struct UnmapFromDevice {
  void operator()(std::byte* memory) const { succeeds(hipIpcCloseMemHandle(memory)); }
};
struct DestroyStream {
  void operator()(hipStream_t stream) const { succeeds(hipStreamDestroy(stream)); }
};
struct DestroyEvent {
  void operator()(hipEvent_t event) const { succeeds(hipEventDestroy(event)); }
};

using DeviceMemory = std::unique_ptr<std::byte, FreeOnDevice>;
using PeerMemory = std::unique_ptr<std::byte, UnmapFromDevice>;
using OwnedStream = std::unique_ptr<std::remove_pointer_t<hipStream_t>, DestroyStream>;
using Event = std::unique_ptr<std::remove_pointer_t<hipEvent_t>, DestroyEvent>;

/// On the current device, without timing.
Event make_event();

/// What another process of the node needs to map some device memory.
struct IpcHandle {
  hipIpcMemHandle_t handle{};
  bool is_valid = false;
};

IpcHandle ipc_handle_of(std::byte* allocation);

/// For the current device. Null if that cannot reach it.
PeerMemory map_peer_memory(const IpcHandle& ipc_handle);

}  // namespace mullion::detail
