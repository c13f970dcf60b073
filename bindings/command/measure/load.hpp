#pragma once

#include <mullion/team.hpp>

#include <cstdint>
#include <functional>

namespace mullion::command {

/// What to do with timings that other jobs have disturbed.
enum class Noise : std::uint8_t { refused, accepted };

/// Tells whether other jobs take a team's cores. A rank that is being timed never sleeps, so any time for which it has
/// not run has gone to another process.
class LoadGauge {
 public:
  /// Collective.
  LoadGauge(const Team& team, Noise noise);

  /// Collective. Runs `measure` until no other job has disturbed it. An Error if that takes several seconds.
  void repeat_until_quiet(const std::function<void()>& measure) const;

 private:
  /// The least part of its due that any rank got, or where ranks take turns on the cores, any node.
  [[nodiscard]] double least_share(double own_share) const;

  Team team_;
  Team node_;
  Noise noise_;
  int cores_ = 1;  // that the node's ranks may use
};

}  // namespace mullion::command
