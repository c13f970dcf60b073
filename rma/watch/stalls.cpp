// The first rank that has waited too long starts a survey. It reads its own node's status, and asks all other ranks.
// Any that waits answers for its node, and keeps quiet from then on. Higher ranks wait a little longer, so that few
// start a survey at the same moment, and of those only the lowest prints.
#include "rma/watch/stalls.hpp"

#include <cmath>
#include <cstdio>
#include <limits>

#include "lib/settings/settings.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr int nobody = std::numeric_limits<int>::max();

nanoseconds extra_patience(int rank, nanoseconds limit) {
  const nanoseconds step = std::clamp<nanoseconds>(limit / 32, 10ms, 1s);
  return std::chrono::duration_cast<nanoseconds>(step * std::log2(rank + 1));
}

nanoseconds time_to_answer(nanoseconds limit) { return std::clamp<nanoseconds>(limit / 4, 250ms, 2s); }

Lag lag_behind(std::uint64_t call, const Status& status, Moment now) {
  constexpr auto longest_break_in_a_wait = 100ms;
  const bool waits = now - status.last_seen_waiting() < longest_break_in_a_wait;
  if (status.entered() < call) return waits ? Lag::waiting : Lag::absent;
  return !waits && status.has_unfinished(call) ? Lag::idle : Lag::none;
}

void warn(const std::string& message) { std::fprintf(stderr, "mullion: %s. The wait goes on.\n", message.c_str()); }

}  // namespace

void StallReporter::watch_call(const CallId& call, int awaited, nanoseconds waited) {
  const std::optional<Survey> survey = start_survey(Occasion::stalled_call, call.number, waited, warning_after_);
  if (!survey) return;
  warn(text(call, ": rank ", peers_.rank, " has waited ", duration_text(warning_after_),
            " (MULLION_STALL_WARNING) for ", findings(*survey, awaited)));
}

void StallReporter::watch_other_wait(std::string_view what, nanoseconds waited) {
  if (!start_survey(Occasion::other_stall, 0, waited, warning_after_)) return;
  warn(text("rank ", peers_.rank, " has waited ", duration_text(warning_after_), " (MULLION_STALL_WARNING) ", what,
            ". This is ", peers_.directory.team(), ", and rank ", peers_.rank, " is ",
            peers_.directory.describe(peers_.rank)));
}

std::optional<Cause> StallReporter::time_out(const CallId& call, int awaited, nanoseconds waited, nanoseconds timeout) {
  const std::optional<Survey> survey = start_survey(Occasion::timeout, call.number, waited, timeout);
  if (!survey) return std::nullopt;
  return Cause{Error{ErrorCode::timeout, text(call, ": rank ", peers_.rank, " waited ", duration_text(timeout),
                                              " (MULLION_TIMEOUT) for ", findings(*survey, awaited))},
               call.number};
}

// Returns the survey once it is this rank's turn to speak.
std::optional<Survey> StallReporter::start_survey(Occasion occasion, std::uint64_t call, nanoseconds waited,
                                                  nanoseconds limit) {
  if (limit == 0ns || waited <= limit || peers_.own->is_broken()) return std::nullopt;
  const bool is_timeout = occasion == Occasion::timeout;
  if ((peers_.has_remote_ranks() || !is_timeout) && waited - limit <= extra_patience(peers_.rank, limit))
    return std::nullopt;

  // A survey early in this wait was about something else, unless it was for this very call. A timeout is put off
  // only for as long as another's takes.
  const Moment now = Moment::clock::now();
  const SurveyStart since =
      is_timeout ? SurveyStart{now - 2 * time_to_answer(limit)} : SurveyStart{now - waited + limit / 2, call};
  std::optional<OpenSurvey>& open = open_surveys_[static_cast<std::size_t>(occasion)];
  if (open && open->call.time < now - waited) open.reset();
  if (!open) {
    if (lowest_caller(occasion, since) != nobody) return std::nullopt;
    open.emplace(OpenSurvey{{now, call}, Survey{peers_.directory}});
    open->survey.note(peers_.rank, survey_answer_at(call));
    peers_.own->note(occasion, open->call);
    peers_.tell_remote_ranks({StatusMessage::Kind::survey_start, {call, 0, {}}, occasion});
  }
  if (!open->survey.is_complete() && now - open->call.time < time_to_answer(limit)) return std::nullopt;

  std::optional<Survey> survey{std::move(open->survey)};
  open.reset();
  if (!is_timeout && lowest_caller(occasion, since) < peers_.rank) survey.reset();
  return survey;
}

int StallReporter::lowest_caller(Occasion occasion, SurveyStart since) const {
  int lowest = nobody;
  const auto consider = [&](int rank, SurveyStart called) {
    if (called.time == Moment{}) return;
    if (called.time >= since.time || (since.call != 0 && called.call == since.call)) lowest = std::min(lowest, rank);
  };
  consider(peers_.rank, peers_.own->last_survey(occasion));
  for (const auto& [rank, status] : peers_.neighbours) consider(rank, status->last_survey(occasion));
  const HeardSurvey& heard = heard_surveys_[static_cast<std::size_t>(occasion)];
  consider(heard.lowest_caller, heard.call);
  return lowest;
}

void StallReporter::hear(const StatusMessage& message) {
  const auto occasion = static_cast<std::size_t>(message.occasion);
  if (message.kind == StatusMessage::Kind::answer) {
    std::optional<OpenSurvey>& open = open_surveys_[occasion];
    if (open && open->call.call == message.call.number) open->survey.note(message.rank, message.survey_answer);
    return;
  }
  const Moment now = Moment::clock::now();
  HeardSurvey& heard = heard_surveys_[occasion];
  const bool is_a_rival = now - heard.call.time < time_to_answer(warning_after_);
  heard = {{now, message.call.number}, is_a_rival ? std::min(heard.lowest_caller, message.rank) : message.rank};
  peers_.tell(message.rank,
              {StatusMessage::Kind::answer, message.call, message.occasion, survey_answer_at(message.call.number)});
}

SurveyAnswer StallReporter::survey_answer_at(std::uint64_t call) const {
  const Moment now = Moment::clock::now();
  SurveyAnswer survey_answer{.covers_node = !peers_.neighbours.empty()};
  survey_answer.note(peers_.rank, lag_behind(call, *peers_.own, now));
  for (const auto& [rank, status] : peers_.neighbours) survey_answer.note(rank, lag_behind(call, *status, now));
  return survey_answer;
}

std::string StallReporter::findings(const Survey& survey, int awaited) const {
  std::string peer = awaited != any_rank ? text("rank ", awaited) : "the other ranks";
  if (peers_.directory.size() == 0) return peer;
  const std::optional<int> culprit = survey.first_culprit();
  const int pointed_out = culprit.value_or(awaited != any_rank ? awaited : peers_.rank);
  return text(culprit ? survey.culprits() : text(peer, ", though all ranks have arrived"), ". This is ",
              peers_.directory.team(), ", and rank ", pointed_out, " is ", peers_.directory.describe(pointed_out));
}

Cause StallReporter::with_absentees(const Cause& timeout) const {
  if (timeout.code != ErrorCode::timeout || timeout.first_lost_call > peers_.own->entered()) return timeout;
  const SurveyAnswer survey_answer = survey_answer_at(timeout.first_lost_call);
  if (survey_answer.lag != Lag::absent) return timeout;
  Survey survey{peers_.directory};
  survey.note(peers_.rank, survey_answer);
  for (int rank = 0; rank < peers_.directory.size(); ++rank) survey.note(rank, {});
  return {Error{timeout.code, text(timeout.error().what(), ". The call lacks ", findings(survey, any_rank))},
          timeout.first_lost_call};
}

}  // namespace mullion::detail
