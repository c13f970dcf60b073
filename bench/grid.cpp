// The grid: barrier, and eight collectives of floats at eight sizes, against MPI and against the floor.
// docs/performance.md gives the method.
#include <memory>
#include <tuple>

#include "bench/harness/bare.hpp"
#include "bench/harness/contest.hpp"
#include "bench/harness/system_mpi.hpp"
#include "bindings/command/measure/cell.hpp"
#include "lib/text.hpp"

namespace mullion::bench {
namespace {

const std::tuple system_mpi{MULLION_MPIS_OWN(MPI_Barrier),
                            MULLION_MPIS_OWN(MPI_Bcast),
                            MULLION_MPIS_OWN(MPI_Reduce),
                            MULLION_MPIS_OWN(MPI_Allreduce),
                            MULLION_MPIS_OWN(MPI_Reduce_scatter_block),
                            MULLION_MPIS_OWN(MPI_Allgather),
                            MULLION_MPIS_OWN(MPI_Alltoall),
                            MULLION_MPIS_OWN(MPI_Gather),
                            MULLION_MPIS_OWN(MPI_Scatter)};

using Shared = std::shared_ptr<Cell>;

template <class Functions>
Round by_mpi(const Shared& cell, const Functions& mpi) {
  return [cell, &mpi] { return cell->time([&](const Cell::Arguments& a) { call_mpi(mpi, a); }); };
}

Round by_mullion(const Shared& cell) {
  if (cell->regions().empty()) return by_mpi(cell, drop_in);
  return [cell] { return cell->time([](const Cell::Arguments& a) { call_api(a); }); };
}

// Each round counts as the best of the ways that suit the cell.
Round by_bare_code(const Shared& cell, const std::shared_ptr<Bare>& bare) {
  using enum Bare::Staging::Stores;
  std::vector<std::pair<Bare::Way, Bare::Staging>> ways{{Bare::Way::staged, {}}};
  const auto bytes = static_cast<std::size_t>(cell->arguments(0).count) * sizeof(float);
  for (const Bare::Staging staging :
       {Bare::Staging{vectors, true}, {library, false}, {library, true}, {streaming, false}}) {
    if (bytes >= Bare::most_flagged_bytes) ways.emplace_back(Bare::Way::staged, staging);
  }
  if (bytes > 0 && bytes <= Bare::most_flagged_bytes) ways.push_back({Bare::Way::flagged, {}});
  if (bytes > 0 && !cell->regions().empty()) {
    ways.push_back({Bare::Way::pulled, {}});
    if (!detail::traits_of(cell->arguments(0).collective).reduces) ways.push_back({Bare::Way::pushed, {}});
  }
  return [=] {
    double best = INFINITY;
    for (const auto& way : ways) {
      const double seconds = cell->time([&](const Cell::Arguments& a) { bare->run(way.first, way.second, *cell, a); });
      const double slowest = on_slowest_rank(cell->is_right() ? seconds : INFINITY);
      if (std::isinf(slowest)) return slowest;
      best = std::min(best, slowest);
    }
    return best;
  };
}

template <class Rival>
void add_series(const std::string& series, const Team& team, Memory memory, Rival rival) {
  for_each_cell([&](Collective collective, std::size_t bytes) {
    add_cell(detail::text(series, "/", collective, "/", bytes), [=] {
      const auto cell = std::make_shared<Cell>(team, memory, collective, bytes);
      return Match{by_mullion(cell), rival(cell), [=] { return cell->is_right(); }};
    });
  });
}

// What the floor is made of, each beside the collective that is most like it. These leave no result to check.
void add_primitives(const Team& team, const std::shared_ptr<Bare>& bare) {
  const auto add = [&](const std::string& name, Collective collective, std::size_t bytes, auto primitive) {
    add_cell(detail::text("primitive/", name, "/", bytes), [=] {
      const auto cell = std::make_shared<Cell>(team, Memory::region, collective, bytes);
      return Match{by_mullion(cell), [=] { return cell->time(primitive); }, [] { return true; }};
    });
  };
  add("flag_round_trip", Collective::barrier, 0, [=](const Cell::Arguments& /*a*/) { bare->round_trip(); });
  for (const std::size_t bytes : {4096U, 262144U, 16777216U}) {
    add("copy", Collective::scatter, bytes,
        [](const Cell::Arguments& a) { Bare::copy(a.output.data(), a.input.data(), a.output.size()); });
    add("add", Collective::reduce_scatter, bytes, [](const Cell::Arguments& a) {
      Bare::add(a.output.data(), a.input.data(), &a.input[a.output.size()], a.output.size());
    });
  }
}

void add_grid(const Team& team) {
  const auto mpi = [](const Shared& cell) { return by_mpi(cell, system_mpi); };
  add_series("ordinary", team, Memory::ordinary, mpi);
  add_series("region", team, Memory::region, mpi);
  if (team.size() != 2 || team.node().size() != 2 || SharedRegion<int>{team, 1}.on(1 - team.rank()).direct() == nullptr)
    return;
  const auto bare = std::make_shared<Bare>(team);
  const auto floor = [=](const Shared& cell) { return by_bare_code(cell, bare); };
  add_series("ordinary_floor", team, Memory::ordinary, floor);
  add_series("region_floor", team, Memory::region, floor);
  add_primitives(team, bare);
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  mullion::bench::add_grid(mullion::Team{MPI_COMM_WORLD});
  const int status = mullion::bench::run_cells(argc, argv);
  MPI_Finalize();
  return status;
}
