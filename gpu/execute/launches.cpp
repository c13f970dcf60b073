#include "gpu/execute/launches.hpp"

#include <utility>

#include "gpu/kernels/launch.hpp"
#include "gpu/runtime/runtime.hpp"

namespace mullion::detail {

Launches::Launches(Device device, std::optional<Timeline> timeline)
    : device_(device),
      timeline_(timeline),
      kernels_(device),
      occupancy_(gpu_runtime().take_on(device, sizeof(Occupancy))) {
  const UsingDevice in_use{device};
  check_gpu(load_kernels(), "loading Mullion's kernels, which must have been built for this GPU's architecture,");
  gpu_runtime().zero(device, {occupancy_.get(), sizeof(Occupancy)});
}

void Launches::start(const std::shared_ptr<const Program>& program, Execution execution,
                     const SinglePassCode* single_pass, const CallId& call, LaunchTarget target) {
  const UsingDevice in_use{device_};
  const ProgramShape& shape = program->shape();
  if (const std::size_t needed = shape.blocks * shape.workspace_of_block(); needed > workspace_bytes_) {
    workspace_ = gpu_runtime().take_on(device_, needed);
    workspace_bytes_ = needed;
  }
  execution.shape = shape;
  execution.code = program->code();
  execution.workspace = workspace_.get();
  execution.turn = {reinterpret_cast<Occupancy*>(occupancy_.get()), &kernels_.finished_word()};
  if (target.is_captured) in_graphs_.insert({program, workspace_});
  if (!in_graphs_.empty()) execution.turn.name = (last_name_ += 2) + 1;
  if (target.is_captured) {
    kernels_.has_uncounted = true;
    return check_gpu(launch_executor(execution, single_pass, target.stream), "capturing a kernel");
  }

  retire();
  follow_last_kernel(target.stream);
  const PooledMemory timestamps = timeline_ ? timeline_->make_room(shape) : nullptr;
  execution.timestamps = reinterpret_cast<Timestamp*>(timestamps.get());
  execution.timestamps_of_block = timeline_ ? Timeline::timestamps_of_block(shape) : 0;
  execution.turn.number = kernels_.started + 1;
  {
    const std::lock_guard lock{mutex_};
    flights_.push_back({program, call, workspace_, timestamps, execution.turn.number});
  }
  check_gpu(launch_executor(execution, single_pass, target.stream), "launching a kernel");
  ++kernels_.started;
}

// Not by an event on the last stream, which the program may have destroyed.
void Launches::follow_last_kernel(hipStream_t stream) {
  const StreamIdentity identity = identity_of(stream);
  if (identity != last_stream_ && kernels_.are_running()) {
    check_gpu(launch_wait({.finished = &kernels_.finished_word(), .number = kernels_.started}, stream),
              "launching a kernel");
  }
  last_stream_ = identity;
}

bool Launches::retire() {
  const std::lock_guard lock{mutex_};
  const bool are_running = kernels_.are_running();
  while (!flights_.empty() && flights_.front().number <= kernels_.finished()) {
    const InFlight flight = std::move(flights_.front());
    flights_.pop_front();
    if (timeline_) timeline_->write(*flight.program, flight.call, flight.timestamps);
  }
  if (are_running) check_for_crash();
  return !are_running;
}

// Once any kernel has crashed, the others never end, and every call of the runtime fails.
void Launches::check_for_crash() {
  const Clock::time_point now = Clock::now();
  if (now - last_check_ < std::chrono::milliseconds{10}) return;
  last_check_ = now;
  const UsingDevice in_use{device_};
  const hipError_t status = hipStreamQuery(gpu_runtime().stream_of(device_));
  if (succeeds(status) || status == hipErrorNotReady) return;
  kernels_.has_crashed = true;
  check_gpu(status, "a kernel");
}

}  // namespace mullion::detail
