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

  /// The cause for which to break the team, once a wait has outlasted `timeout` and a survey has been made.
  std::optional<Cause> time_out(const CallId& call, int awaited, Duration waited, Duration timeout);

  /// A kernel that has timed out cannot wait for a survey, so this adds to its cause only what the node knows.
  [[nodiscard]] Cause with_absentees(const Cause& timeout) const;

  /// For a survey, or an answer to one.
  void hear(const StatusMessage& message);

  /// For a team that goes on with another's calls.
  void forget() {
    for (std::optional<OpenSurvey>& open : open_surveys_) open.reset();
    heard_surveys_ = {};
  }

 private:
  struct OpenSurvey {
    SurveyStart call;
    Survey survey;
  };

  // Of the surveys by other nodes.
  struct HeardSurvey {
    SurveyStart call;
    int lowest_caller = 0;
  };

  std::optional<Survey> start_survey(Occasion occasion, std::uint64_t call, Duration waited, Duration limit);
  [[nodiscard]] int lowest_caller(Occasion occasion, SurveyStart since) const;
  [[nodiscard]] SurveyAnswer survey_answer_at(std::uint64_t call) const;
  [[nodiscard]] std::string findings(const Survey& survey, int awaited) const;

  Peers& peers_;
  const Duration& warning_after_;
  std::array<std::optional<OpenSurvey>, occasion_count> open_surveys_;
  std::array<HeardSurvey, occasion_count> heard_surveys_{};
};

}  // namespace mullion::detail
