#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>

// A part of HIP without a GPU, on which kernels compile as C++ and run as they are. It shows their logic, and nothing
// of a GPU's memory order or speed. docs/gpu.md has its settings.

#define MULLION_EMULATOR 1

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local  // A block has a thread of the host's to itself.

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
  unsigned x, y, z;
};

enum hipError_t {
  hipSuccess,
  hipErrorInvalidValue,
  hipErrorOutOfMemory,
  hipErrorInvalidConfiguration,
  hipErrorNoDevice,
  hipErrorInvalidDevice,
  hipErrorMapFailed,
  hipErrorNotReady,
  hipErrorStreamCaptureUnsupported,
  hipErrorStreamCaptureInvalidated,
};
enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault
};
enum hipMemoryType { hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged };
enum hipDeviceAttribute_t { hipDeviceAttributeMultiprocessorCount, hipDeviceAttributeWarpSize };
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone, hipStreamCaptureStatusActive };
enum hipStreamCaptureMode { hipStreamCaptureModeGlobal, hipStreamCaptureModeRelaxed };
enum : unsigned { hipStreamDefault, hipStreamNonBlocking };
enum : unsigned { hipEventDefault, hipEventDisableTiming };
enum : unsigned { hipHostMallocDefault, hipHostMallocPortable, hipHostMallocMapped };
enum : unsigned { hipIpcMemLazyEnablePeerAccess };

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipGraph_t = struct ihipGraph*;
using hipGraphExec_t = hipGraph_t;

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
};
struct hipIpcMemHandle_t {
  int process;
  int descriptor;
  std::size_t bytes;
};
struct hipFuncAttributes {};

const char* hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();

hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceGetPCIBusId(char* text, int room, int device);
hipError_t hipDeviceSynchronize();

hipError_t hipMalloc(void** memory, std::size_t bytes);
hipError_t hipMallocAsync(void** memory, std::size_t bytes, hipStream_t stream);
hipError_t hipMallocManaged(void** memory, std::size_t bytes);
hipError_t hipHostMalloc(void** memory, std::size_t bytes, unsigned flags = hipHostMallocDefault);
hipError_t hipFree(void* memory);
hipError_t hipHostFree(void* memory);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address);
hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* memory);
hipError_t hipIpcOpenMemHandle(void** memory, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void* memory);
hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemset(void* to, int value, std::size_t bytes);
hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream = nullptr);

hipError_t hipStreamCreate(hipStream_t* stream);
hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status);
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph);
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode);
hipError_t hipGraphInstantiate(hipGraphExec_t* made, hipGraph_t graph, void* failed_node, char* log,
                               std::size_t log_bytes);
hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphExecDestroy(hipGraphExec_t graph);

hipError_t hipEventCreate(hipEvent_t* event);
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end);

inline hipError_t hipFuncGetAttributes(hipFuncAttributes*, const void*) { return hipSuccess; }

template <class T>
hipError_t hipMalloc(T** memory, std::size_t bytes) {
  return hipMalloc(reinterpret_cast<void**>(memory), bytes);
}
template <class T>
hipError_t hipMallocManaged(T** memory, std::size_t bytes) {
  return hipMallocManaged(reinterpret_cast<void**>(memory), bytes);
}
template <class T>
hipError_t hipHostMalloc(T** memory, std::size_t bytes, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc(reinterpret_cast<void**>(memory), bytes, flags);
}

namespace mullion::emulator {

hipError_t launch(dim3 grid, dim3 block, std::size_t shared_bytes, hipStream_t stream, std::function<void()> kernel);

/// Whether the links between the devices claim to.
bool delivers_whole_lines();
bool sees_network_writes();

/// Whether the process has made a call that needs the devices.
bool has_started();

/// Its start, which is null if there is none, and its number.
std::pair<std::byte*, std::uint64_t> allocation_around(const void* address);

/// As CUDA's attribute SYNC_MEMOPS, of the allocation around `address`.
bool are_copies_synchronous(const void* address);
void make_copies_synchronous(const void* address);

/// How many this process has made so far, of any kind of memory.
std::size_t allocations();

/// Of other processes' allocations.
std::size_t bytes_mapped();

/// By hipMemcpy and hipMemcpyAsync, from device memory.
std::size_t bytes_copied_to_host();

unsigned wave_size();
std::uint64_t nanoseconds();

// A thread runs until it calls one of these.
bool block_any(bool condition);
bool wave_any(bool condition);
void rest();

}  // namespace mullion::emulator

template <class... Parameters, class... Arguments>
void hipLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
                        hipStream_t stream, Arguments&&... arguments) {
  mullion::emulator::launch(grid, block, shared_bytes, stream,
                            [kernel, copies = std::tuple<Parameters...>(std::forward<Arguments>(arguments)...)] {
                              std::apply(kernel, copies);
                            });
}

extern constinit thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;
extern constinit thread_local int warpSize;

inline void __syncthreads() { mullion::emulator::block_any(false); }
inline int __syncthreads_or(int condition) { return mullion::emulator::block_any(condition != 0) ? 1 : 0; }
inline void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __threadfence_system(); }

namespace mullion::emulator {

template <class T, class Function>
T update(T* element, Function function) {
  T before{};
  for (T after = function(before);
       !__atomic_compare_exchange(element, &before, &after, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {
    after = function(before);
  }
  return before;
}

}  // namespace mullion::emulator

template <class T>
T atomicAdd(T* element, std::type_identity_t<T> value) {
  return mullion::emulator::update(element, [value](T before) { return before + value; });
}
template <class T>
T atomicMin(T* element, std::type_identity_t<T> value) {
  return mullion::emulator::update(element, [value](T before) { return std::min(before, value); });
}
template <class T>
T atomicMax(T* element, std::type_identity_t<T> value) {
  return mullion::emulator::update(element, [value](T before) { return std::max(before, value); });
}
