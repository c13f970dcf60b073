// The grid: barrier, and eight collectives of floats at eight sizes. docs/performance.md gives the method.
#include <memory>
#include <tuple>

#include "bench/cell.hpp"
#include "bench/contest.hpp"
#include "lib/text.hpp"

namespace mullion::bench {
namespace {

constexpr std::tuple drop_in{&MPI_Barrier,   &MPI_Bcast,    &MPI_Reduce, &MPI_Allreduce, &MPI_Reduce_scatter_block,
                             &MPI_Allgather, &MPI_Alltoall, &MPI_Gather, &MPI_Scatter};
constexpr std::tuple system_mpi{
    &PMPI_Barrier,   &PMPI_Bcast,    &PMPI_Reduce, &PMPI_Allreduce, &PMPI_Reduce_scatter_block,
    &PMPI_Allgather, &PMPI_Alltoall, &PMPI_Gather, &PMPI_Scatter};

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
