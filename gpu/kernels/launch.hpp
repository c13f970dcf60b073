#pragma once

#include <hip/hip_runtime.h>

#include "gpu/kernels/code.hpp"

// The library's kernels, on the current device.
namespace mullion::detail {

hipError_t launch_folds(const Folds& folds, unsigned multiprocessors, hipStream_t stream);

/// `single_pass` may be null.
hipError_t launch_executor(const Execution& execution, const SinglePassCode* single_pass, hipStream_t stream);

/// One thread, which holds up its stream until the kernel of that turn has ended.
hipError_t launch_wait(const Turn& turn, hipStream_t stream);

hipError_t launch_clock_reading(std::uint64_t* ticks, hipStream_t stream);

/// CUDA loads a kernel at its first launch, and may wait for running ones to do so. Those could be waiting for this
/// one.
hipError_t load_kernels();

}  // namespace mullion::detail
