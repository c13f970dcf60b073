#pragma once

#include <mullion/detail/alarm.hpp>

#include <chrono>
#include <mutex>
#include <optional>

#include "lib/device/runtime.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Joins a team's kernels to its monitor: a fault in one breaks the team, and a broken team ends their waits.
class KernelWatch final : public Watchdog {
 public:
  KernelWatch(TeamContext& context, Device device);

  /// From now on it must last until the monitor is closed.
  void begin();

  [[nodiscard]] Alarm& alarm() const { return *reinterpret_cast<Alarm*>(alarm_.get()); }
  [[nodiscard]] Vigil vigil(std::uint64_t call) const;

  /// Throws if a kernel, or else the host for `relayed_peer`, has waited long and may wait for ever. Any thread may
  /// call it, as often as it likes.
  void look(std::optional<int> relayed_peer);

  [[nodiscard]] Cause cause() const override;
  void stop() noexcept override;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Error error_of_call(const Fault& fault, const CallId& call) const;
  [[nodiscard]] Error error_of_message(const Fault& fault) const;
  [[nodiscard]] Error error_of_own_kernel(const Fault& fault) const;
  [[nodiscard]] std::string timeout_for(int peer) const;

  TeamContext& context_;
  PooledMemory alarm_;
  PooledMemory failed_;
  std::chrono::nanoseconds tick_;

  std::mutex mutex_;  // for the two below
  Clock::time_point last_look_;
  Clock::time_point last_moving_;
};

}  // namespace mullion::detail
