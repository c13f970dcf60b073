#pragma once

#include <chrono>
#include <cstdio>

#include "test/faults/interposer.hpp"
#include "test/support/support.hpp"

// Makes each of the library's calls of MPI and of the GPU's runtime, and each of its allocations, fail in turn.
//
// While a team or region is set up, a call fails on all ranks at once: MPI's own collectives are part of that, and
// would wait for ever for a rank that had failed alone. Everywhere else it fails on the last rank only.
namespace mullion::test {

enum class Victims : std::uint8_t { all, last };

inline const Settings patient{.timeout = std::chrono::seconds{10}};

/// Collective. The sites that all victims passed.
std::vector<Site> agree_on_sites(Victims victims);

/// Collective. What the process holds once the teams that have ended are gone.
Holdings holdings_at_rest();

/// A Scene is made without faults, and then its play() meets one. If that returns, its is_right() must hold.
template <class Scene>
[[gnu::noinline]] void stage(Victims victims, std::optional<Site> doomed) {
  Scene scene;
  meet();
  std::optional<Error> error;
  {
    const bool is_victim = victims == Victims::all || world().rank() == world().size() - 1;
    const Interposition interposition{is_victim || !doomed ? doomed : Site{0}};
    try {
      scene.play();
    } catch (const Error& caught) {
      error = caught;
    }
  }
  const char* const function = failed_function() != nullptr ? failed_function() : "nothing here";
  if (error) {
    EXPECT_TRUE(doomed && error->code() != ErrorCode::timeout) << error->what() << ", after " << function << " failed";
  } else {
    EXPECT_TRUE(scene.is_right()) << "after " << function << " failed";
  }
  scene.end(error.has_value());
}

/// Failures may fill a pool that is never emptied, such as the transport's spare transfers, and timing decides when. A
/// leak recurs, so it is enough that one of a few passes over all sites takes nothing more.
enum class Leaks : std::uint8_t { counted, expected };

template <class Scene>
void fail_each_in_turn(Victims victims, Leaks leaks = Leaks::counted) {
  // The first rounds fail nothing: one fills the caches, and the others find the sites. A site that depends on timing
  // could fail on one rank alone, so for all ranks it must be passed in many rounds. All rounds start from one place,
  // since a site is known by its stack.
  const std::size_t calm_rounds = victims == Victims::all ? 20 : 2;
  std::vector<Site> sites;
  sites.reserve(8192);
  Holdings before;
  Holdings after;
  for (std::size_t round = 0, passes = 0;; ++round) {
    const bool is_calm = round < calm_rounds;
    stage<Scene>(victims, is_calm ? std::nullopt : std::optional{sites[(round - calm_rounds) % sites.size()]});
    if (round > 0 && is_calm) {
      const std::vector<Site> passed = agree_on_sites(victims);
      if (round == 1) std::ranges::copy(passed, std::back_inserter(sites));
      std::erase_if(sites, [&](Site site) { return std::ranges::count(passed, site) == 0; });
    }
    if (round + 1 < calm_rounds || (round + 1 - calm_rounds) % sites.size() != 0) continue;
    before = std::exchange(after, holdings_at_rest());
    const bool is_flat = allreduce(world(), after.allocations <= before.allocations, Op::logical_and);
    if (!is_calm && (leaks == Leaks::expected || is_flat || ++passes == 5)) break;
  }
  EXPECT_GT(sites.size(), 5U);
  if (world().rank() == 0) std::printf("%zu sites\n", sites.size());
  if (leaks == Leaks::expected) return;
  EXPECT_LE(after.allocations, before.allocations);
  EXPECT_LE(after.mappings, before.mappings);
  EXPECT_LE(after.files, before.files);
  EXPECT_LE(after.mpi_objects, before.mpi_objects);
}

/// A rank that has met an Error stays in reach, as one that is handling it would.
struct WithTeam {
  void end(bool failed) const {
    if (failed) team.abort();
    meet();
  }

  Team team{MPI_COMM_WORLD, {.timeout = std::chrono::seconds{10}, .tune = "alltoall:@onesided"}};
  int right = (team.rank() + 1) % team.size();
  int left = (team.rank() + team.size() - 1) % team.size();
};

}  // namespace mullion::test
