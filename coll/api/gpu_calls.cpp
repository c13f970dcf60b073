#include "coll/api/gpu_calls.hpp"

#include <atomic>

#include "lib/device/runtime.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

std::atomic<const GpuCalls*> registered_gpu_calls{nullptr};

}  // namespace

void register_gpu_calls(const GpuCalls& calls) { registered_gpu_calls = &calls; }

const GpuCalls& gpu_calls() {
  const GpuPresence presence = gpu_presence();
  if (const GpuCalls* const calls = registered_gpu_calls) return *calls;
  fail(ErrorCode::gpu, presence == GpuPresence::none      ? "this machine has no GPU"
                       : presence == GpuPresence::dormant ? "the program has loaded no GPU runtime"
                                                          : "Mullion was not built for the program's GPU runtime");
}

}  // namespace mullion::detail
