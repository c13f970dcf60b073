// The grid: barrier, and eight collectives of floats at eight sizes. docs/performance.md gives the method.
#include <memory>
#include <tuple>

#include "bench/contest.hpp"
#include "bench/system_mpi.hpp"
#include "bindings/command/measure/cell.hpp"
#include "lib/text.hpp"

namespace mullion::bench {
namespace {

constexpr std::tuple drop_in{&MPI_Barrier,   &MPI_Bcast,    &MPI_Reduce, &MPI_Allreduce, &MPI_Reduce_scatter_block,
                             &MPI_Allgather, &MPI_Alltoall, &MPI_Gather, &MPI_Scatter};
const std::tuple system_mpi{MULLION_MPIS_OWN(MPI_Barrier),
                            MULLION_MPIS_OWN(MPI_Bcast),
                            MULLION_MPIS_OWN(MPI_Reduce),
                            MULLION_MPIS_OWN(MPI_Allreduce),
                            MULLION_MPIS_OWN(MPI_Reduce_scatter_block),
                            MULLION_MPIS_OWN(MPI_Allgather),
                            MULLION_MPIS_OWN(MPI_Alltoall),
                            MULLION_MPIS_OWN(MPI_Gather),
                            MULLION_MPIS_OWN(MPI_Scatter)};

void add_series(const Team& team, Memory memory) {
  for_each_cell([&](Collective collective, std::size_t bytes) {
    add_cell(detail::text(memory == Memory::region ? "region/" : "ordinary/", collective, "/", bytes), [=] {
      const auto cell = std::make_shared<Cell>(team, memory, collective, bytes);
      const auto by_mpi = [=](const auto& mpi) -> Round {
        return [cell, &mpi] { return cell->time([&](const Cell::Arguments& a) { call_mpi(mpi, a); }); };
      };
      const Round by_api = [=] { return cell->time([](const Cell::Arguments& a) { call_api(a); }); };
      return Match{memory == Memory::region ? by_api : by_mpi(drop_in), by_mpi(system_mpi),
                   [=] { return cell->is_right(); }};
    });
  });
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const mullion::Team team{MPI_COMM_WORLD};
  mullion::bench::add_series(team, mullion::bench::Memory::ordinary);
  mullion::bench::add_series(team, mullion::bench::Memory::region);
  const int status = mullion::bench::run_cells(argc, argv);
  MPI_Finalize();
  return status;
}
