#include "bindings/pmpi/aliasing.hpp"

#include <array>

namespace mullion::detail {
namespace {

int call_aliased(Collective collective, int* buffer, int count, MPI_Comm self) {
  switch (collective) {
    case Collective::reduce: return PMPI_Reduce(buffer, buffer, count, MPI_INT, MPI_SUM, 0, self);
    case Collective::allreduce: return PMPI_Allreduce(buffer, buffer, count, MPI_INT, MPI_SUM, self);
    case Collective::reduce_scatter: return PMPI_Reduce_scatter_block(buffer, buffer, count, MPI_INT, MPI_SUM, self);
    case Collective::reduce_scatterv: return PMPI_Reduce_scatter(buffer, buffer, &count, MPI_INT, MPI_SUM, self);
    case Collective::scan: return PMPI_Scan(buffer, buffer, count, MPI_INT, MPI_SUM, self);
    case Collective::exscan: return PMPI_Exscan(buffer, buffer, count, MPI_INT, MPI_SUM, self);
    case Collective::allgather: return PMPI_Allgather(buffer, count, MPI_INT, buffer, count, MPI_INT, self);
    case Collective::alltoall: return PMPI_Alltoall(buffer, count, MPI_INT, buffer, count, MPI_INT, self);
    case Collective::gather: return PMPI_Gather(buffer, count, MPI_INT, buffer, count, MPI_INT, 0, self);
    case Collective::scatter: return PMPI_Scatter(buffer, count, MPI_INT, buffer, count, MPI_INT, 0, self);
    default: return MPI_SUCCESS;
  }
}

}  // namespace

// MPI is tried on this rank alone. Open MPI lets a single element pass where it refuses more.
bool mpi_refuses_aliasing(Packer& packer, Collective collective, MPI_Count count) {
  std::array<int, 2> buffer{};
  const auto call = [&](MPI_Comm self) { return call_aliased(collective, buffer.data(), count == 1 ? 1 : 2, self); };
  return packer.on_own_communicator(call) != MPI_SUCCESS;
}

}  // namespace mullion::detail
