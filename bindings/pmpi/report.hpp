#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>

#include "lib/collective.hpp"
#include "lib/text.hpp"

namespace mullion::detail {

/// What MULLION_REPORT prints.
class Report {
 public:
  void enable() { enabled_ = true; }

  void count(Collective collective, bool handled) {
    if (!enabled_) return;
    Tally& tally = tallies_[index_of(collective)];
    (handled ? tally.handled : tally.forwarded).fetch_add(1, std::memory_order_relaxed);
  }

  /// A line for each function that was called.
  void print() const {
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const std::uint64_t handled = tallies_[i].handled;
      const std::uint64_t forwarded = tallies_[i].forwarded;
      if (handled + forwarded == 0) continue;
      const std::string line =
          text("mullion: MPI_", collective_traits[i].mpi_name, " handled ", handled, " forwarded ", forwarded, "\n");
      std::fputs(line.c_str(), stderr);
    }
  }

 private:
  struct Tally {
    std::atomic<std::uint64_t> handled{0};
    std::atomic<std::uint64_t> forwarded{0};
  };

  bool enabled_ = false;
  std::array<Tally, basic_collective_count> tallies_{};
};

}  // namespace mullion::detail
