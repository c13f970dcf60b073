#include "test/bindings/profiler.hpp"

#include <mpi.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace {

std::atomic<int> calls{0};

[[gnu::destructor]] void speak() {
  if (std::getenv("PROFILER_SPEAKS") != nullptr) std::fprintf(stderr, "the profiler saw %d calls\n", calls.load());
}

int counted(int status) {
  ++calls;
  return status;
}

}  // namespace

int mullion::test::forwarded_calls() { return calls; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the MPIs do not agree on the names
int MPI_Sendrecv_replace(void* b, int n, MPI_Datatype t, int to, int tag, int from, int wanted, MPI_Comm c,
                         MPI_Status* s) {
  return counted(PMPI_Sendrecv_replace(b, n, t, to, tag, from, wanted, c, s));
}
int MPI_Barrier(MPI_Comm c) { return counted(PMPI_Barrier(c)); }
int MPI_Bcast(void* b, int n, MPI_Datatype t, int root, MPI_Comm c) { return counted(PMPI_Bcast(b, n, t, root, c)); }
int MPI_Reduce(const void* s, void* r, int n, MPI_Datatype t, MPI_Op op, int root, MPI_Comm c) {
  return counted(PMPI_Reduce(s, r, n, t, op, root, c));
}
int MPI_Allreduce(const void* s, void* r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c) {
  return counted(PMPI_Allreduce(s, r, n, t, op, c));
}
int MPI_Reduce_scatter_block(const void* s, void* r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c) {
  return counted(PMPI_Reduce_scatter_block(s, r, n, t, op, c));
}
int MPI_Allgather(const void* s, int m, MPI_Datatype u, void* r, int n, MPI_Datatype t, MPI_Comm c) {
  return counted(PMPI_Allgather(s, m, u, r, n, t, c));
}
int MPI_Alltoall(const void* s, int m, MPI_Datatype u, void* r, int n, MPI_Datatype t, MPI_Comm c) {
  return counted(PMPI_Alltoall(s, m, u, r, n, t, c));
}
int MPI_Gather(const void* s, int m, MPI_Datatype u, void* r, int n, MPI_Datatype t, int root, MPI_Comm c) {
  return counted(PMPI_Gather(s, m, u, r, n, t, root, c));
}
int MPI_Scatter(const void* s, int m, MPI_Datatype u, void* r, int n, MPI_Datatype t, int root, MPI_Comm c) {
  return counted(PMPI_Scatter(s, m, u, r, n, t, root, c));
}
int MPI_Scan(const void* s, void* r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c) {
  return counted(PMPI_Scan(s, r, n, t, op, c));
}
int MPI_Exscan(const void* s, void* r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c) {
  return counted(PMPI_Exscan(s, r, n, t, op, c));
}
int MPI_Reduce_scatter(const void* s, void* r, const int* n, MPI_Datatype t, MPI_Op op, MPI_Comm c) {
  return counted(PMPI_Reduce_scatter(s, r, n, t, op, c));
}
int MPI_Allgatherv(const void* s, int m, MPI_Datatype u, void* r, const int* n, const int* at, MPI_Datatype t,
                   MPI_Comm c) {
  return counted(PMPI_Allgatherv(s, m, u, r, n, at, t, c));
}
int MPI_Gatherv(const void* s, int m, MPI_Datatype u, void* r, const int* n, const int* at, MPI_Datatype t, int root,
                MPI_Comm c) {
  return counted(PMPI_Gatherv(s, m, u, r, n, at, t, root, c));
}
int MPI_Scatterv(const void* s, const int* m, const int* from, MPI_Datatype u, void* r, int n, MPI_Datatype t, int root,
                 MPI_Comm c) {
  return counted(PMPI_Scatterv(s, m, from, u, r, n, t, root, c));
}
int MPI_Alltoallv(const void* s, const int* m, const int* from, MPI_Datatype u, void* r, const int* n, const int* at,
                  MPI_Datatype t, MPI_Comm c) {
  return counted(PMPI_Alltoallv(s, m, from, u, r, n, at, t, c));
}
int MPI_Win_allocate(MPI_Aint n, int unit, MPI_Info i, MPI_Comm c, void* b, MPI_Win* w) {
  return counted(PMPI_Win_allocate(n, unit, i, c, b, w));
}
int MPI_Win_create(void* b, MPI_Aint n, int unit, MPI_Info i, MPI_Comm c, MPI_Win* w) {
  return counted(PMPI_Win_create(b, n, unit, i, c, w));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
