#pragma once

#include <mullion/gpu.hpp>
#include <mullion/messages.hpp>

namespace mullion::detail {

/// The functions of gpu/'s library, for callers that do not link it.
struct GpuCalls {
  decltype(&gpu::use_nearest_device) use_nearest_device;
  decltype(&gpu::synchronize) synchronize;
  decltype(&detail::enqueue_collective) enqueue_collective;
  decltype(&detail::enqueue_messages) enqueue_messages;
  decltype(&detail::enqueue_plan) enqueue_plan;
  decltype(&detail::allocate_on_device) allocate;
  decltype(&detail::close_on_device) close;
  decltype(&detail::put_on_device) put;
  decltype(&detail::get_from_device) get;
};

/// For that library, as it is loaded.
void register_gpu_calls(const GpuCalls& calls);

/// An Error if it cannot be loaded.
const GpuCalls& gpu_calls();

}  // namespace mullion::detail
