#include "bindings/pmpi/report.hpp"

#include <cstdio>

#include "bindings/report/causes.hpp"
#include "bindings/report/profile.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

std::string verdict_text(Verdict verdict) {
  return verdict == Verdict::handled ? "handled" : text("forwarded: ", reporting::cause_of(verdict).reason);
}

// The functions for messages come first.
std::string_view other_function_name(std::size_t index) {
  return index < message_function_names.size() ? message_function_names[index]
                                               : window_function_names[index - message_function_names.size()];
}

}  // namespace

void Report::hook_finalize() { call_in_finalize(conclude, this); }

void Report::start(const TeamContext& world) {
  const AllSettings& settings = world.settings;
  if (settings.report == true || !settings.report_json.value_or("").empty())
    profile_ = std::make_shared<reporting::Profile>(world);
  trace_ = world.trace;
  is_kept_ = profile_ != nullptr || trace_ != nullptr;
  is_printed_ = settings.report == true && world.rank() == 0;
}

void Report::Tally::add(Outcome outcome, std::chrono::nanoseconds length) {
  nanoseconds += length.count();
  ++calls;
  bytes += outcome.bytes;
}

void Report::count(MessageFunction function, Outcome outcome, Clock::time_point start) {
  other_tallies_[static_cast<std::size_t>(function)][static_cast<std::size_t>(outcome.verdict)].add(
      outcome, Clock::now() - start);
}

void Report::count(WindowFunction function, Outcome outcome, Clock::time_point start) {
  const std::size_t index = message_function_names.size() + static_cast<std::size_t>(function);
  other_tallies_[index][static_cast<std::size_t>(outcome.verdict)].add(outcome, Clock::now() - start);
}

void Report::count(const Call& call, Outcome outcome, Clock::time_point start) {
  const std::chrono::nanoseconds length = Clock::now() - start;
  tallies_[index_of(call.function)][static_cast<std::size_t>(outcome.verdict)].add(outcome, length);
  if (profile_) profile_->note(call, outcome.verdict, start, length);
  if (trace_ == nullptr) return;
  static thread_local const int track = trace_->add_track("MPI calls");
  trace_->add({to_string(call.function), track, start.time_since_epoch(), length, verdict_text(outcome.verdict)});
}

void Report::stop() {
  if (profile_) profile_->stop();
  if (is_printed_) print();
}

int Report::conclude(MPI_Comm /*communicator*/, int /*key*/, void* value, void* /*extra*/) {
  Report& self = *static_cast<Report*>(value);
  const std::shared_ptr<reporting::Profile> profile = std::move(self.profile_);
  if (!profile) return MPI_SUCCESS;
  try {
    for (std::size_t i = 0; i < function_count; ++i) {
      for (std::size_t verdict = 0; verdict < verdict_count; ++verdict) {
        const Tally& tally = self.tallies_[i][verdict];
        if (tally.calls == 0) continue;
        profile->add(function_at(i), static_cast<Verdict>(verdict), tally.calls, tally.bytes,
                     std::chrono::nanoseconds{tally.nanoseconds});
      }
    }
    for (std::size_t i = 0; i < self.other_tallies_.size(); ++i) {
      if (const std::uint64_t handled = self.other_tallies_[i].front().calls; handled > 0)
        profile->add_handled(other_function_name(i), handled);
    }
    profile->publish();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "mullion: cannot put the ranks' report together: %s\n", failure.what());
  }
  return MPI_SUCCESS;
}

std::string Report::lines_for(std::string_view function, const Tallies& tallies) {
  std::uint64_t all = 0;
  std::string details;
  for (std::size_t verdict = 0; verdict < tallies.size(); ++verdict) {
    const Tally& tally = tallies[verdict];
    const std::uint64_t calls = tally.calls;
    if (calls == 0) continue;
    all += calls;
    details += text("mullion:   ", calls, calls == 1 ? " call" : " calls",
                    verdict == 0 ? text(" of ", tally.bytes.load(), " bytes") : "", " in ", tally.nanoseconds / 1000,
                    " us, ", verdict_text(static_cast<Verdict>(verdict)), "\n");
  }
  const std::uint64_t handled = tallies.front().calls;
  return all == 0 ? "" : text("mullion: ", function, " handled ", handled, " forwarded ", all - handled, "\n", details);
}

void Report::print() const {
  std::string lines;
  for (std::size_t i = 0; i < tallies_.size(); ++i) lines += lines_for(to_string(function_at(i)), tallies_[i]);
  for (std::size_t i = 0; i < other_tallies_.size(); ++i) lines += lines_for(other_function_name(i), other_tallies_[i]);
  std::fputs(lines.c_str(), stderr);
}

}  // namespace mullion::detail
