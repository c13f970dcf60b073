#include "gpu/execute/launches.hpp"

#include "gpu/kernels/launch.hpp"
#include "gpu/runtime/runtime.hpp"

namespace mullion::detail {

Launches::Launches(Device device, std::optional<Timeline> timeline) : device_(device), timeline_(timeline) {
  const UsingDevice in_use{device};
  check_gpu(load_kernels(), "loading Mullion's kernels, which must have been built for this GPU's architecture,");
}

void Launches::start(const std::shared_ptr<const Program>& program, Execution execution, const CallId& call,
                     hipStream_t stream) {
  const UsingDevice in_use{device_};
  const ProgramShape& shape = program->shape();
  if (const std::size_t needed = shape.blocks * shape.workspace_of_block(); needed > workspace_bytes_) {
    workspace_ = gpu_runtime().take_on(device_, needed);
    workspace_bytes_ = needed;
  }
  InFlight flight{program, call, workspace_, timeline_ ? timeline_->make_room(shape) : nullptr, take_event()};
  execution.shape = shape;
  execution.code = program->code();
  execution.workspace = workspace_.get();
  execution.timestamps = reinterpret_cast<Timestamp*>(flight.timestamps.get());
  execution.timestamps_of_block = timeline_ ? Timeline::timestamps_of_block(shape) : 0;

  if (last_end_ != nullptr) check_gpu(hipStreamWaitEvent(stream, last_end_, 0), "hipStreamWaitEvent");
  check_gpu(launch_executor(execution, stream), "launching a kernel");
  check_gpu(hipEventRecord(flight.end.get(), stream), "hipEventRecord");
  last_end_ = flight.end.get();
  const std::lock_guard lock{mutex_};
  flights_.push_back(std::move(flight));
  ++all_in_flight;
}

Event Launches::take_event() {
  retire();
  const std::lock_guard lock{mutex_};
  if (spare_events_.empty()) return make_event();
  Event event = std::move(spare_events_.back());
  spare_events_.pop_back();
  return event;
}

bool Launches::retire() {
  const std::lock_guard lock{mutex_};
  while (!flights_.empty()) {
    const UsingDevice in_use{device_};
    const hipError_t status = hipEventQuery(flights_.front().end.get());
    if (!succeeds(status) && status == hipErrorNotReady) return false;
    InFlight flight = std::move(flights_.front());
    flights_.pop_front();
    --all_in_flight;
    spare_events_.push_back(std::move(flight.end));
    check_gpu(status, "a kernel");
    if (timeline_) timeline_->write(*flight.program, flight.call, flight.timestamps);
  }
  return true;
}

}  // namespace mullion::detail
