#include "gpu/runtime/handles.hpp"

#include "lib/text.hpp"
#include "rma/watch/progress_thread.hpp"

namespace mullion::detail {

bool succeeds(hipError_t status) {
  if (status != hipSuccess) static_cast<void>(hipGetLastError());
  return status == hipSuccess;
}

void check_gpu(hipError_t status, std::string_view function) {
  if (succeeds(status)) return;
  fail(status == hipErrorOutOfMemory ? ErrorCode::out_of_memory : ErrorCode::gpu, function,
       " failed: ", hipGetErrorString(status));
}

bool is_finished(hipError_t status, std::string_view function) {
  if (status != hipErrorNotReady) check_gpu(status, function);
  return succeeds(status);
}

Device current_device() {
  if (visible_devices() == 0) fail(ErrorCode::gpu, "this process has no GPU that it can use");
  int device = 0;
  check_gpu(hipGetDevice(&device), "hipGetDevice");
  return Device{device};
}

UsingDevice::UsingDevice(Device device) : former_(current_device()), device_(device) {
  if (device_ != former_) check_gpu(hipSetDevice(static_cast<int>(device_)), "hipSetDevice");
  beside_capture_.emplace();
}

// On the progress thread, going back to device 0 would have CUDA make a context there for every rank.
UsingDevice::~UsingDevice() {
  if (device_ != former_ && !ProgressThread::is_current()) succeeds(hipSetDevice(static_cast<int>(former_)));
}

Event make_event() {
  hipEvent_t event = nullptr;
  check_gpu(hipEventCreateWithFlags(&event, hipEventDisableTiming), "hipEventCreateWithFlags");
  return Event{event};
}

IpcHandle ipc_handle_of(std::byte* allocation) {
  IpcHandle ipc_handle;
  ipc_handle.is_valid = allocation != nullptr && succeeds(hipIpcGetMemHandle(&ipc_handle.handle, allocation));
  return ipc_handle;
}

PeerMemory map_peer_memory(const IpcHandle& ipc_handle) {
  void* memory = nullptr;
  const bool is_mapped =
      ipc_handle.is_valid && succeeds(hipIpcOpenMemHandle(&memory, ipc_handle.handle, hipIpcMemLazyEnablePeerAccess));
  return PeerMemory{is_mapped ? static_cast<std::byte*>(memory) : nullptr};
}

}  // namespace mullion::detail
