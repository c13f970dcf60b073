#pragma once

#include <chrono>
#include <string>

#include "gpu/execute/program.hpp"
#include "lib/trace.hpp"

namespace mullion::detail {

/// Takes the timestamps of a GPU's steps to the trace. Each block of threads has a track.
class Timeline {
 public:
  /// An Error if the trace's file cannot be made.
  Timeline(const std::string& name, Device device);

  /// A block's later steps go unrecorded.
  static std::uint32_t timestamps_of_block(const ProgramShape& shape);

  [[nodiscard]] PooledMemory make_room(const ProgramShape& shape) const;

  /// Once the kernel has ended. `call` has no number if it was a send or a receive.
  void write(const Program& program, const CallId& call, const PooledMemory& timestamps) const;

 private:
  Trace* trace_;
  Device device_;
  std::chrono::nanoseconds tick_;
  std::chrono::nanoseconds at_tick_zero_{};  // on the host's clock
};

}  // namespace mullion::detail
