#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/execute/program.hpp"
#include "gpu/execute/timeline.hpp"
#include "gpu/runtime/handles.hpp"

namespace mullion::detail {

/// A team's kernels. They share its FIFOs, so each runs after the one before, whatever their streams.
class Launches {
 public:
  Launches(Device device, std::optional<Timeline> timeline);

  /// `execution` lacks only what follows from the program. One thread at a time calls it.
  void start(const std::shared_ptr<const Program>& program, Execution execution, const CallId& call,
             hipStream_t stream);

  /// Lets go of the kernels that have ended. True if that is all of them. Any thread may call it.
  bool retire();

  /// Whether some team of the process has one that is not known to have ended.
  static bool any_in_flight() { return all_in_flight > 0; }

 private:
  // What must outlive a kernel.
  struct InFlight {
    std::shared_ptr<const Program> program;
    CallId call;
    PooledMemory workspace;
    PooledMemory timestamps;
    Event end;
  };

  Event take_event();

  static inline std::atomic<std::size_t> all_in_flight{0};

  Device device_;
  std::optional<Timeline> timeline_;
  PooledMemory workspace_;
  std::size_t workspace_bytes_ = 0;
  hipEvent_t last_end_ = nullptr;

  std::mutex mutex_;  // for the two below. A launch may block, and so does not hold it.
  std::deque<InFlight> flights_;
  std::vector<Event> spare_events_;
};

}  // namespace mullion::detail
