#include "gpu/runtime/vendor.hpp"

#if defined(MULLION_CUDA)
#include <cuda.h>
#include <dlfcn.h>
#endif

#include <string_view>

namespace mullion::detail {

using namespace std::chrono_literals;

BusId bus_id_of(Device device) {
  BusId id{};
  check_gpu(hipDeviceGetPCIBusId(id.data(), static_cast<int>(id.size()) - 1, static_cast<int>(device)),
            "hipDeviceGetPCIBusId");
  return id;
}

#if defined(MULLION_CUDA)

// By the driver, since the runtime would make a context on device 0 for a thread that has none.
PointerAttributes attributes_of(const void* address) {
  static const auto query = [] {
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return reinterpret_cast<decltype(&cuPointerGetAttributes)>(
        driver != nullptr ? dlsym(driver, "cuPointerGetAttributes") : nullptr);
  }();
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values{&type, &is_managed, &device};
  if (query == nullptr ||
      query(3, names.data(), values.data(), reinterpret_cast<CUdeviceptr>(address)) != CUDA_SUCCESS || type == 0) {
    return {};
  }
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

std::span<const char* const> mpi_support_queries() {
  static constexpr std::array names{"MPIX_Query_emulator_support"};
  return names;
}

#elif defined(MULLION_CUDA)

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

std::chrono::nanoseconds tick_length([[maybe_unused]] Device device) {
  int kilohertz = 100'000;
#if HIP_VERSION_MAJOR >= 6
  succeeds(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeWallClockRate, static_cast<int>(device)));
#endif
  return std::chrono::nanoseconds{1ms} / kilohertz;
}

// On gfx90a and gfx942, over one hop of XGMI.
bool delivers_whole_lines(Device device, const BusId& other) {
  constexpr std::uint32_t xgmi = 4;  // HSA_AMD_LINK_INFO_TYPE_XGMI
  const int own = static_cast<int>(device);
  int peer = 0;
  hipDeviceProp_t properties{};
  if (!succeeds(hipGetDeviceProperties(&properties, own)) || !succeeds(hipDeviceGetByPCIBusId(&peer, other.data()))) {
    return false;
  }
  const std::string_view architecture = properties.gcnArchName;
  std::uint32_t link = 0;
  std::uint32_t hops = 0;
  return (architecture.starts_with("gfx90a") || architecture.starts_with("gfx942")) &&
         (peer == own ||
          (succeeds(hipExtGetLinkTypeAndHopCount(own, peer, &link, &hops)) && link == xgmi && hops == 1));
}

std::span<const char* const> mpi_support_queries() {
  static constexpr std::array names{"MPIX_Query_rocm_support", "MPIX_Query_hip_support"};  // Open MPI's, MPICH's
  return names;
}

#endif

}  // namespace mullion::detail
