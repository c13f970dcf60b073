#include "gpu/runtime/vendor.hpp"

#include <dlfcn.h>

#if defined(MULLION_CUDA)
#include <cuda.h>
#endif

#include <atomic>
#include <string_view>

namespace mullion::detail {

using namespace std::chrono_literals;

BusId bus_id_of(Device device) {
  BusId id{};
  check_gpu(hipDeviceGetPCIBusId(id.data(), static_cast<int>(id.size()) - 1, static_cast<int>(device)),
            "hipDeviceGetPCIBusId");
  return id;
}

#if !defined(MULLION_EMULATOR)

namespace {

// Null unless the program has loaded that library.
template <class Function>
Function* function_in(const char* library, const char* name) {
  void* const loaded = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(loaded != nullptr ? dlsym(loaded, name) : nullptr);
}

}  // namespace

#endif

#if defined(MULLION_CUDA)

namespace {

// By the driver, since the runtime would start, and make a context on device 0 for a thread that has none.
template <std::size_t Count>
CUresult ask_driver(const void* address, std::array<CUpointer_attribute, Count> names,
                    std::array<void*, Count> values) {
  static std::atomic<decltype(&cuPointerGetAttributes)> query{nullptr};
  if (query == nullptr) query = function_in<decltype(cuPointerGetAttributes)>("libcuda.so.1", "cuPointerGetAttributes");
  if (query == nullptr) return CUDA_ERROR_NOT_INITIALIZED;
  return query.load()(Count, names.data(), values.data(), reinterpret_cast<CUdeviceptr>(address));
}

}  // namespace

bool has_runtime_started() {
  unsigned type = 0;
  return ask_driver<1>(&type, {CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, {&type}) != CUDA_ERROR_NOT_INITIALIZED;
}

bool are_copies_synchronous(const void* address) {
  unsigned are_so = 0;
  return ask_driver<1>(address, {CU_POINTER_ATTRIBUTE_SYNC_MEMOPS}, {&are_so}) == CUDA_SUCCESS && are_so != 0;
}

void make_copies_synchronous(const void* address) {
  static auto* const set = function_in<decltype(cuPointerSetAttribute)>("libcuda.so.1", "cuPointerSetAttribute");
  const unsigned yes = 1;
  set(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, reinterpret_cast<CUdeviceptr>(address));
}

std::optional<GpuAllocation> allocation_around(const void* address) {
  GpuAllocation found;
  const CUresult status = ask_driver<2>(
      address, {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_BUFFER_ID}, {&found.start, &found.id});
  return status == CUDA_SUCCESS && found.start != nullptr ? std::optional{found} : std::nullopt;
}

PointerAttributes attributes_of(const void* address) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  const CUresult status = ask_driver<3>(
      address, {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL},
      {&type, &is_managed, &device});
  if (status != CUDA_SUCCESS || type == 0) return {};
  const bool is_device_only = type == CU_MEMORYTYPE_DEVICE && is_managed == 0;
  return {is_device_only ? PointerAttributes::Kind::device_only : PointerAttributes::Kind::both, Device{device}};
}

#else

// HIP 5 calls ordinary memory an error.
PointerAttributes attributes_of(const void* address) {
  hipPointerAttribute_t attributes{};
  if (!succeeds(hipPointerGetAttributes(&attributes, address))) return {};
#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 6
  const bool is_device_only = attributes.memoryType == hipMemoryTypeDevice && attributes.isManaged == 0;
#else
  if (attributes.type == hipMemoryTypeUnregistered) return {};
  const bool is_device_only = attributes.type == hipMemoryTypeDevice;
#endif
  return {is_device_only ? PointerAttributes::Kind::device_only : PointerAttributes::Kind::both,
          Device{attributes.device}};
}

StreamIdentity identity_of(hipStream_t stream) {
  return {reinterpret_cast<std::uintptr_t>(stream), std::this_thread::get_id()};
}

#endif

#if defined(MULLION_EMULATOR) || defined(MULLION_CUDA)

hipError_t allocate_coherent(void** memory, std::size_t bytes) { return hipMalloc(memory, bytes); }

hipError_t allocate_pinned(void** memory, std::size_t bytes) {
  return hipHostMalloc(memory, bytes, hipHostMallocPortable | hipHostMallocMapped);
}

hipError_t create_side_stream(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamNonBlocking); }

std::chrono::nanoseconds tick_length(Device /*device*/) { return 1ns; }

#endif

#if defined(MULLION_EMULATOR)

bool delivers_whole_lines(Device /*device*/, const BusId& /*other*/) { return emulator::delivers_whole_lines(); }

bool sees_network_writes(Device /*device*/) { return emulator::sees_network_writes(); }

bool is_single_pass_proven() { return true; }

bool has_runtime_started() { return emulator::has_started(); }

bool are_copies_synchronous(const void* address) { return emulator::are_copies_synchronous(address); }
void make_copies_synchronous(const void* address) { emulator::make_copies_synchronous(address); }

std::optional<GpuAllocation> allocation_around(const void* address) {
  const auto [start, id] = emulator::allocation_around(address);
  return start != nullptr ? std::optional<GpuAllocation>{{start, id}} : std::nullopt;
}

std::span<const char* const> mpi_support_queries() {
  static constexpr std::array names{"MPIX_Query_emulator_support"};
  return names;
}

#elif defined(MULLION_CUDA)

StreamIdentity identity_of(hipStream_t stream) {
  unsigned long long id = 0;
  check_gpu(cudaStreamGetId(stream, &id), "cudaStreamGetId");
  return {id, {}};
}

bool is_single_pass_proven() { return false; }

// From Hopper on. Before that, the host would have to flush each message.
bool sees_network_writes(Device device) {
  int ordering = 0;
  return succeeds(
             cudaDeviceGetAttribute(&ordering, cudaDevAttrGPUDirectRDMAWritesOrdering, static_cast<int>(device))) &&
         ordering >= cudaGPUDirectRDMAWritesOrderingOwner;
}

// From Volta on, over NVLink, which is the link that has atomics.
bool delivers_whole_lines(Device device, const BusId& other) {
  const int own = static_cast<int>(device);
  int peer = 0;
  int generation = 0;
  int has_atomics = 0;
  return succeeds(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, own)) && generation >= 7 &&
         succeeds(cudaDeviceGetByPCIBusId(&peer, other.data())) &&
         (peer == own ||
          (succeeds(cudaDeviceGetP2PAttribute(&has_atomics, cudaDevP2PAttrNativeAtomicSupported, own, peer)) &&
           has_atomics != 0));
}

std::span<const char* const> mpi_support_queries() {
  static constexpr std::array names{"MPIX_Query_cuda_support"};
  return names;
}

#else

// Where there is no fine-grained memory, HIP reports success and gives null.
hipError_t allocate_coherent(void** memory, std::size_t bytes) {
  const hipError_t status = hipExtMallocWithFlags(memory, bytes, hipDeviceMallocFinegrained);
  return status == hipSuccess && *memory == nullptr ? hipErrorNotSupported : status;
}

hipError_t allocate_pinned(void** memory, std::size_t bytes) {
  return hipHostMalloc(memory, bytes, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
}

// Streams of one priority share a few hardware queues.
hipError_t create_side_stream(hipStream_t* stream) {
  int lowest = 0;
  int highest = 0;
  const hipError_t status = hipDeviceGetStreamPriorityRange(&lowest, &highest);
  return status != hipSuccess ? status : hipStreamCreateWithPriority(stream, hipStreamNonBlocking, highest);
}

// HIP 5 does not tell. The clock runs at 25 MHz up to gfx90a, and at 100 MHz on later ones.
std::chrono::nanoseconds tick_length(Device device) {
  int kilohertz = 100'000;
#if HIP_VERSION_MAJOR >= 6
  succeeds(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeWallClockRate, static_cast<int>(device)));
#else
  hipDeviceProp_t properties{};
  check_gpu(hipGetDeviceProperties(&properties, static_cast<int>(device)), "hipGetDeviceProperties");
  if (std::string_view{properties.gcnArchName}.starts_with("gfx90")) kilohertz = 25'000;
#endif
  return std::chrono::nanoseconds{1ms} / kilohertz;
}

// AMD promises it for no link. RCCL relies on it only in the machines that it knows.
bool delivers_whole_lines(Device /*device*/, const BusId& /*other*/) { return false; }

bool sees_network_writes(Device /*device*/) { return false; }

bool is_single_pass_proven() { return false; }

// HIP 5.2 has no such attribute, so each call waits for the default stream.
bool are_copies_synchronous(const void* /*address*/) { return false; }
void make_copies_synchronous(const void* /*address*/) {}

// Every function of HIP's would start it, so this asks the layer below.
bool has_runtime_started() {
  constexpr int version_major = 0;         // HSA_SYSTEM_INFO_VERSION_MAJOR
  constexpr int not_initialized = 0x100b;  // HSA_STATUS_ERROR_NOT_INITIALIZED
  static auto* const query = function_in<int(int, void*)>("libhsa-runtime64.so.1", "hsa_system_get_info");
  std::uint16_t version = 0;
  return query == nullptr || query(version_major, &version) != not_initialized;
}

std::optional<GpuAllocation> allocation_around(const void* address) {
  void* const given = const_cast<void*>(address);
  void* start = nullptr;
  std::size_t bytes = 0;
  std::uint64_t id = 0;
  const bool is_known = succeeds(hipMemGetAddressRange(&start, &bytes, given)) &&
                        succeeds(hipPointerGetAttribute(&id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, given));
  return is_known ? std::optional<GpuAllocation>{{static_cast<std::byte*>(start), id}} : std::nullopt;
}

std::span<const char* const> mpi_support_queries() {
  static constexpr std::array names{"MPIX_Query_rocm_support", "MPIX_Query_hip_support"};  // Open MPI's, MPICH's
  return names;
}

#endif

}  // namespace mullion::detail
