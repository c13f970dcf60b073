#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "gpu/execute/program.hpp"
#include "gpu/execute/timeline.hpp"
#include "gpu/runtime/vendor.hpp"
#include "gpu/runtime/waiting_kernels.hpp"

namespace mullion::detail {

/// A stream, and whether its work is being captured in a graph.
struct LaunchTarget {
  hipStream_t stream = nullptr;
  bool is_captured = false;
};

/// A team's kernels. They share its FIFOs, so each runs after the one before, whatever their streams. Only the program
/// can order those in its graphs.
class Launches {
 public:
  Launches(Device device, std::optional<Timeline> timeline);

  /// `execution` lacks only what follows from the program. `single_pass` may be null. One thread at a time calls it.
  void start(const std::shared_ptr<const Program>& program, Execution execution, const SinglePassCode* single_pass,
             const CallId& call, LaunchTarget target);

  /// Lets go of the kernels that have ended. True if that is all of them. Any thread may call it.
  bool retire();

  /// Whether the team has kernels whose end the host does not learn: the program's own, or those in its graphs.
  [[nodiscard]] std::atomic<bool>& has_uncounted() { return kernels_.has_uncounted; }

 private:
  using Clock = std::chrono::steady_clock;

  // What must outlive a kernel.
  struct InFlight {
    std::shared_ptr<const Program> program;
    CallId call;
    PooledMemory workspace;
    PooledMemory timestamps;
    std::uint64_t number;
  };

  void follow_last_kernel(hipStream_t stream);
  void check_for_crash();

  Device device_;
  std::optional<Timeline> timeline_;
  WaitingKernels kernels_;
  PooledMemory occupancy_;
  PooledMemory workspace_;
  std::size_t workspace_bytes_ = 0;
  StreamIdentity last_stream_{};
  std::uint32_t last_name_ = 0;
  std::set<std::shared_ptr<const void>> in_graphs_;  // programs and workspaces, which are kept as long as the team

  std::mutex mutex_;  // for the two below. A launch may block, and so does not hold it.
  std::deque<InFlight> flights_;
  Clock::time_point last_check_;
};

}  // namespace mullion::detail
