#include "coll/execute/recorder.hpp"

#include "lib/text.hpp"

namespace mullion::detail {

Recorder::Recorder(Trace& trace, int rank, int ranks)
    : trace_(trace), track_(trace.add_track(text("rank ", rank, " in a team of ", ranks))) {}

void Recorder::add_call(const CallId& call, std::string_view algorithm, Clock::time_point start) const {
  const Clock::duration length = Clock::now() - start;
  const std::string arguments = arguments_of(call.signature);
  trace_.add({name_of(call.signature), track_, start.time_since_epoch(), length,
              text("#", call.number, arguments.empty() ? "" : ", ", arguments, ", ", algorithm)});
}

void Recorder::add_step(const PlannedStep& step, std::size_t round, Clock::time_point start) const {
  const Clock::duration length = Clock::now() - start;
  std::string from;
  std::string to;
  for (const Source& source : step.sources)
    from += source.peer ? text(from.empty() ? ", from " : " ", *source.peer) : "";
  for (const Link link : step.receivers) to += text(to.empty() ? ", to " : " ", link.peer);
  trace_.add({name_of(step), track_, start.time_since_epoch(), length, text("round ", round, from, to)});
}

void Recorder::add_failure(const CallId& call, Clock::time_point start) const noexcept {
  try {
    add_call(call, "failed", start);
  } catch (const std::bad_alloc&) {  // The trace goes without it.
  }
  trace_.flush();
}

}  // namespace mullion::detail
