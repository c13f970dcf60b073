// What this library tells libmullion as it is loaded.
#include "coll/api/gpu_calls.hpp"
#include "gpu/runtime/runtime.hpp"

namespace mullion::detail {
namespace {

[[gnu::constructor]] void announce_library() {
  static constexpr GpuCalls calls{&gpu::use_nearest_device, &gpu::synchronize, &enqueue_collective,
                                  &enqueue_messages,        &enqueue_plan,     &allocate_on_device,
                                  &close_on_device,         &put_on_device,    &get_from_device};
  register_gpu_calls(calls);
  register_device_runtime(gpu_runtime());
}

}  // namespace
}  // namespace mullion::detail
