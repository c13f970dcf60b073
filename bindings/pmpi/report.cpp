#include "bindings/pmpi/report.hpp"

#include <cstdio>

#include "lib/text.hpp"

namespace mullion::detail {
namespace {

constexpr std::array verdict_texts{
    "handled",
    "forwarded: by a setting, or for a GPU runtime that this build lacks",
    "forwarded: on an intercommunicator, or beyond MPI_COMM_WORLD",
    "forwarded: for MPI to refuse their arguments",
    "forwarded: for their operator or type",
    "forwarded: before their communicator had earned a team",
    "forwarded: since MPI is as fast, by a tuning file, across nodes or between GPUs",
};

}  // namespace

void Report::count(Collective collective, Outcome outcome, Clock::time_point start) {
  Tally& tally = tallies_[index_of(collective)][static_cast<std::size_t>(outcome.verdict)];
  const std::chrono::nanoseconds length = Clock::now() - start;
  tally.nanoseconds += length.count();
  ++tally.calls;
  tally.bytes += outcome.bytes;
  if (trace_ == nullptr) return;
  static thread_local const int track = trace_->add_track("MPI calls");
  trace_->add({text("MPI_", traits_of(collective).mpi_name), track, start.time_since_epoch(), length,
               verdict_texts[static_cast<std::size_t>(outcome.verdict)]});
}

void Report::print() const {
  if (!is_printed_) return;
  std::string lines;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    std::uint64_t all = 0;
    std::string details;
    for (std::size_t verdict = 0; verdict < tallies_[i].size(); ++verdict) {
      const Tally& tally = tallies_[i][verdict];
      const std::uint64_t calls = tally.calls;
      if (calls == 0) continue;
      all += calls;
      details += text("mullion:   ", calls, calls == 1 ? " call" : " calls",
                      verdict == 0 ? text(" of ", tally.bytes.load(), " bytes") : "", " in ", tally.nanoseconds / 1000,
                      " us, ", verdict_texts[verdict], "\n");
    }
    const std::uint64_t handled = tallies_[i].front().calls;
    if (all == 0) continue;
    lines += text("mullion: MPI_", collective_traits[i].mpi_name, " handled ", handled, " forwarded ", all - handled,
                  "\n", details);
  }
  std::fputs(lines.c_str(), stderr);
}

}  // namespace mullion::detail
