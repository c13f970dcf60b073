#pragma once

#include <string_view>

#include "coll/schedule/graph.hpp"
#include "lib/signature.hpp"
#include "lib/trace.hpp"

namespace mullion::detail {

/// Puts a team's calls on a track of the trace, and their steps within them. Each ends now.
class Recorder {
 public:
  using Clock = Trace::Clock;

  Recorder(Trace& trace, int rank, int ranks);

  void add_call(const CallId& call, std::string_view algorithm, Clock::time_point start) const;
  void add_step(const PlannedStep& step, std::size_t round, Clock::time_point start) const;

  /// For a call that failed, after which the program may well abort.
  void add_failure(const CallId& call, Clock::time_point start) const noexcept;

 private:
  Trace& trace_;
  int track_;
};

}  // namespace mullion::detail
