// Emulated graphs. Each is the work of one stream, in order.
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/emulator/emulator.hpp"
#include "lib/immortal.hpp"

struct ihipGraph {
  std::vector<std::function<void()>> work;
};

namespace mullion::emulator {
namespace {

struct Capture {
  hipStreamCaptureMode mode;
  ihipGraph graph{};
  bool has_failed = false;
};

struct Captures {
  std::mutex mutex;
  std::map<hipStream_t, Capture> by_stream;
};

Captures& captures() {
  static detail::Immortal<Captures> instance;
  return instance.value;
}

thread_local hipStreamCaptureMode mode_of_thread = hipStreamCaptureModeGlobal;

}  // namespace

bool capture(hipStream_t stream, std::function<void()>& work) {
  const std::lock_guard lock{captures().mutex};
  const auto found = captures().by_stream.find(stream);
  if (found == captures().by_stream.end()) return false;
  found->second.graph.work.push_back(std::move(work));
  return true;
}

hipError_t check_captures() {
  if (mode_of_thread == hipStreamCaptureModeRelaxed) return hipSuccess;
  const std::lock_guard lock{captures().mutex};
  hipError_t status = hipSuccess;
  for (auto& [stream, open] : captures().by_stream) {
    if (open.mode != hipStreamCaptureModeGlobal) continue;
    open.has_failed = true;
    status = noted(hipErrorStreamCaptureUnsupported);
  }
  return status;
}

}  // namespace mullion::emulator

using namespace mullion::emulator;

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  const std::lock_guard lock{captures().mutex};
  *status = captures().by_stream.contains(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
  return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  const std::lock_guard lock{captures().mutex};
  return stream != nullptr && captures().by_stream.emplace(stream, Capture{mode}).second ? hipSuccess
                                                                                         : noted(hipErrorInvalidValue);
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  const std::lock_guard lock{captures().mutex};
  auto ended = captures().by_stream.extract(stream);
  *graph = nullptr;
  if (!ended || ended.mapped().has_failed)
    return noted(ended ? hipErrorStreamCaptureInvalidated : hipErrorInvalidValue);
  *graph = std::make_unique<ihipGraph>(std::move(ended.mapped().graph)).release();
  return hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  std::swap(*mode, mode_of_thread);
  return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t* made, hipGraph_t graph, void* /*failed_node*/, char* /*log*/,
                               std::size_t /*log_bytes*/) {
  if (graph == nullptr) return noted(hipErrorInvalidValue);
  *made = std::make_unique<ihipGraph>(*graph).release();
  return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream) {
  if (graph == nullptr) return noted(hipErrorInvalidValue);
  for (const std::function<void()>& work : graph->work) enqueue(stream, work);
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  const std::unique_ptr<ihipGraph> owner{graph};
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t graph) { return hipGraphDestroy(graph); }
