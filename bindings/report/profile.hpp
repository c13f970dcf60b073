#pragma once

#include <string>

#include "bindings/report/call_times.hpp"
#include "bindings/report/lateness.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail::reporting {

/// What one rank measures for a report, from the end of MPI_Init to MPI_Finalize.
class Profile {
 public:
  using Clock = Report::Clock;

  /// Collective over MPI_COMM_WORLD, whose team this is.
  explicit Profile(const TeamContext& world);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile() { times_.stop(); }

  /// For each of the drop-in's collective calls. It sends nothing, and waits for no other rank.
  void note(const Report::Call& call, Verdict verdict, Clock::time_point start, Clock::duration length) noexcept;

  /// The program's time ends here.
  void stop();

  /// After stop(): the sums for the calls of one function that had one verdict.
  void add(CollectiveFunction function, Verdict verdict, std::uint64_t calls, std::uint64_t bytes, Seconds time);

  /// Likewise for a function for messages or windows. Only libmullion_report.so times those.
  void add_handled(std::string_view function, std::uint64_t calls) {
    summary_.function(function, Family::other).handled_calls += calls;
  }

  /// Collective, and the last. Rank 0 prints and writes the report of all ranks.
  void publish();

 private:
  void merge_into_first_rank();

  bool is_printed_;
  std::string json_path_;  // empty if there is none, and on other ranks than 0
  ReportChannel channel_;
  CallTimes times_;
  Clock::time_point start_;
  Seconds wall_time_{};
  Seconds time_in_drop_in_{};

  ThreadLevelMutex mutex_;  // for all below
  CallIdentities identities_;
  Lateness lateness_{channel_};
  Summary summary_;
};

}  // namespace mullion::detail::reporting
