#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <thread>

#include "gpu/runtime/handles.hpp"

// All that the host must do differently on AMD, on NVIDIA and on the emulator.
namespace mullion::detail {

/// Where a pointer points.
struct PointerAttributes {
  enum class Kind : std::uint8_t { host_only, device_only, both };

  Kind kind = Kind::host_only;
  Device device{};
};

PointerAttributes attributes_of(const void* address);

/// Whether the program has made a call of the runtime. Until then it has no GPU memory, and may still choose its GPUs.
bool has_runtime_started();

/// Whether hipMemcpy and hipMemset return only once they have done with the allocation around `address`. Not all
/// allocations can be made so.
bool are_copies_synchronous(const void* address);
void make_copies_synchronous(const void* address);

/// What one call of hipMalloc has given.
struct GpuAllocation {
  std::byte* start = nullptr;
  std::uint64_t id = 0;  ///< which the process never uses again

  friend bool operator==(const GpuAllocation&, const GpuAllocation&) = default;
};

/// Empty if there is none.
std::optional<GpuAllocation> allocation_around(const void* address);

/// One handle may stand for several streams: for each thread's default one, or for a destroyed one that is still at
/// work.
using StreamIdentity = std::pair<std::uint64_t, std::thread::id>;
StreamIdentity identity_of(hipStream_t stream);

/// Whether the single pass has passed ci/on-gpu on a GPU of this vendor's.
bool is_single_pass_proven();

/// Whether a running kernel sees what a network card has written to its GPU's memory, once MPI calls that complete.
bool sees_network_writes(Device device);

/// Memory on the current device in which a running kernel sees what other GPUs write.
hipError_t allocate_coherent(void** memory, std::size_t bytes);

/// Host memory in which running kernels and the host see each other's writes.
hipError_t allocate_pinned(void** memory, std::size_t bytes);

/// One on the current device whose work does not queue behind the program's kernels.
hipError_t create_side_stream(hipStream_t* stream);

/// A device's place on the PCI bus, as in "0000:c1:00.0". All of a node's processes name it alike.
using BusId = std::array<char, 24>;
BusId bus_id_of(Device device);

/// Whether a line that a wave stores is known to arrive whole at the other device.
bool delivers_whole_lines(Device device, const BusId& other);

/// Of the clock that kernels read.
std::chrono::nanoseconds tick_length(Device device);

/// See DeviceRuntime.
std::span<const char* const> mpi_support_queries();

}  // namespace mullion::detail
