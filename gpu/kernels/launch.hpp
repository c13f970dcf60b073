#pragma once

#include <hip/hip_runtime.h>
#include <mullion/gpu/combine.hpp>

#include <array>

#include "gpu/kernels/code.hpp"

// The library's kernels, on the current device.
namespace mullion::detail {

struct Combination {
  std::array<const std::byte*, gpu::most_operands> sources{};
  std::array<std::byte*, gpu::most_operands> destinations{};
  unsigned source_count = 0;
  unsigned destination_count = 0;
  std::size_t bytes = 0;
  Arithmetic arithmetic{};
};

hipError_t launch_combination(const Combination& combination, unsigned most_blocks, hipStream_t stream);
hipError_t launch_executor(const Execution& execution, hipStream_t stream);
hipError_t launch_clock_reading(std::uint64_t* ticks, hipStream_t stream);

/// CUDA loads a kernel at its first launch, and may wait for running ones to do so. Those could be waiting for this
/// one.
hipError_t load_kernels();

}  // namespace mullion::detail
