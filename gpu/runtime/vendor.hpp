#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <span>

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
