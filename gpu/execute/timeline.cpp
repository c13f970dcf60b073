#include "gpu/execute/timeline.hpp"

#include <algorithm>
#include <memory>

#include "gpu/kernels/launch.hpp"
#include "gpu/runtime/runtime.hpp"
#include "gpu/runtime/vendor.hpp"

namespace mullion::detail {
namespace {

constexpr std::uint64_t most_timestamps_of_block = 4096;

std::span<Timestamp> timestamps_in(const PooledMemory& room, const ProgramShape& shape) {
  return {reinterpret_cast<Timestamp*>(room.get()), std::size_t{shape.blocks} * Timeline::timestamps_of_block(shape)};
}

}  // namespace

Timeline::Timeline(const std::string& name, Device device)
    : trace_(&Trace::named(name, rank_in(MPI_COMM_WORLD))), device_(device), tick_(tick_length(device)) {
  const UsingDevice in_use{device};
  const PooledMemory room = gpu_runtime().take_pinned(device, sizeof(std::uint64_t));
  auto* const ticks = reinterpret_cast<std::uint64_t*>(room.get());
  check_gpu(launch_clock_reading(ticks, gpu_runtime().stream_of(device)), "launching a kernel");
  gpu_runtime().finish_copies(device);
  at_tick_zero_ = std::chrono::steady_clock::now().time_since_epoch() - static_cast<std::int64_t>(*ticks) * tick_;
}

std::uint32_t Timeline::timestamps_of_block(const ProgramShape& shape) {
  return static_cast<std::uint32_t>(std::min(std::uint64_t{shape.steps} * shape.rounds, most_timestamps_of_block));
}

PooledMemory Timeline::make_room(const ProgramShape& shape) const {
  PooledMemory room = gpu_runtime().take_pinned(device_, timestamps_in(nullptr, shape).size_bytes());
  std::ranges::uninitialized_value_construct(timestamps_in(room, shape));
  return room;
}

void Timeline::write(const Program& program, const CallId& call, const PooledMemory& timestamps) const {
  const std::string prefix = call.number != 0 ? text(call, ": ") : "";
  const std::span<const Timestamp> all = timestamps_in(timestamps, program.shape());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto [begin, end, step] = all[i];
    if (end == 0) continue;
    trace_->add({prefix + (step < program.steps().size() ? program.name_of(program.steps()[step]) : "single pass"),
                 static_cast<int>(i / timestamps_of_block(program.shape())),
                 at_tick_zero_ + static_cast<std::int64_t>(begin) * tick_,
                 static_cast<std::int64_t>(end - begin) * tick_});
  }
  trace_->flush();
}

}  // namespace mullion::detail
