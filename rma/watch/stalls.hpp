#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "rma/watch/peers.hpp"

namespace mullion::detail {

/// For a wait that has gone on too long: finds out which ranks are missing, and lets one rank say so.
class StallReporter {
 public:
  using Duration = std::chrono::nanoseconds;

  StallReporter(Peers& peers, const Duration& warning_after) : peers_(peers), warning_after_(warning_after) {}

  /// These print a warning if it is due, and this rank's turn. The second is for a wait outside the order of calls.
  void watch_call(const CallId& call, int awaited, Duration waited);
  void watch_other_wait(std::string_view what, Duration waited);

  /// The cause for which to break the team, once a wait has outlasted `timeout` and the roll has been called.
  std::optional<Cause> time_out(const CallId& call, int awaited, Duration waited, Duration timeout);

  /// A kernel that has timed out cannot wait for a roll call, so this adds to its cause only what the node knows.
  [[nodiscard]] Cause with_absentees(const Cause& timeout) const;

  /// For a roll call, or an answer to one.
  void hear(const Notice& notice);

  /// For a team that goes on with another's calls.
  void forget() {
    for (std::optional<OpenRoll>& open : open_rolls_) open.reset();
    heard_rolls_ = {};
  }

 private:
  struct OpenRoll {
    RollCall call;
    Roll roll;
  };

  // Of the roll calls by other nodes.
  struct HeardRollCall {
    RollCall call;
    int lowest_caller = 0;
  };

  std::optional<Roll> call_roll(Occasion occasion, std::uint64_t call, Duration waited, Duration limit);
  [[nodiscard]] int lowest_caller(Occasion occasion, RollCall since) const;
  [[nodiscard]] Attendance attendance_at(std::uint64_t call) const;
  [[nodiscard]] std::string findings(const Roll& roll, int awaited) const;

  Peers& peers_;
  const Duration& warning_after_;
  std::array<std::optional<OpenRoll>, occasion_count> open_rolls_;
  std::array<HeardRollCall, occasion_count> heard_rolls_{};
};

}  // namespace mullion::detail
