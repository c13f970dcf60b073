// The MPI functions that libmullion_pmpi.so replaces. Each is flattened, so that a small call stays in registers.
#include <dlfcn.h>
#include <mpi.h>

#include "bindings/pmpi/take.hpp"

using namespace mullion::detail;
using mullion::Collective;

namespace {

// The same function in the next library in link order, which may be a profiler.
template <auto& Own>
auto* next_in_link_order(const char* name) {
  static auto* const next = [&] {
    void* const found = dlsym(RTLD_NEXT, name);
    return found != nullptr ? reinterpret_cast<decltype(&Own)>(found) : &Own;
  }();
  return next;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int MPI_Init(int* argc, char*** argv) {
  const int status = next_in_link_order<PMPI_Init>("MPI_Init")(argc, argv);
  if (status == MPI_SUCCESS) DropIn::start();
  return status;
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int status = next_in_link_order<PMPI_Init_thread>("MPI_Init_thread")(argc, argv, required, provided);
  if (status == MPI_SUCCESS) DropIn::start();
  return status;
}

[[gnu::flatten]] int MPI_Barrier(MPI_Comm comm) {
  return take_or<Collective::barrier>(
      {comm}, [&](const void* /*in*/, void* /*out*/) { return next_in_link_order<PMPI_Barrier>("MPI_Barrier")(comm); });
}

[[gnu::flatten]] int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  const MpiCall call{comm, {MPI_IN_PLACE, count, datatype}, {buffer, count, datatype}, root};
  return take_or<Collective::broadcast>(call, [&](const void* /*in*/, void* out) {
    return next_in_link_order<PMPI_Bcast>("MPI_Bcast")(out, count, datatype, root, comm);
  });
}

[[gnu::flatten]] int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                int root, MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, count, datatype}, {recvbuf, count, datatype}, root, op};
  return take_or<Collective::reduce>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Reduce>("MPI_Reduce")(in, out, count, datatype, op, root, comm);
  });
}

[[gnu::flatten]] int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                                   MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, count, datatype}, {recvbuf, count, datatype}, 0, op};
  return take_or<Collective::allreduce>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Allreduce>("MPI_Allreduce")(in, out, count, datatype, op, comm);
  });
}

[[gnu::flatten]] int MPI_Reduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype datatype,
                                              MPI_Op op, MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, recvcount, datatype}, {recvbuf, recvcount, datatype}, 0, op};
  return take_or<Collective::reduce_scatter>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Reduce_scatter_block>("MPI_Reduce_scatter_block")(in, out, recvcount, datatype, op,
                                                                                     comm);
  });
}

[[gnu::flatten]] int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}};
  return take_or<Collective::allgather>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Allgather>("MPI_Allgather")(in, sendcount, sendtype, out, recvcount, recvtype, comm);
  });
}

[[gnu::flatten]] int MPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}};
  return take_or<Collective::alltoall>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Alltoall>("MPI_Alltoall")(in, sendcount, sendtype, out, recvcount, recvtype, comm);
  });
}

[[gnu::flatten]] int MPI_Gather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                                MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}, root};
  return take_or<Collective::gather>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Gather>("MPI_Gather")(in, sendcount, sendtype, out, recvcount, recvtype, root, comm);
  });
}

[[gnu::flatten]] int MPI_Scatter(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const MpiCall call{comm, {sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype}, root};
  return take_or<Collective::scatter>(call, [&](const void* in, void* out) {
    return next_in_link_order<PMPI_Scatter>("MPI_Scatter")(in, sendcount, sendtype, out, recvcount, recvtype, root,
                                                           comm);
  });
}

}  // extern "C"
#pragma GCC visibility pop
