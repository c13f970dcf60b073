#pragma once

#include <mpi.h>

// The one table of the functions that the drop-in replaces. The shim's symbols and their replacements follow from it.
// A row is ROW(name without MPI_, handler), where the handler is a type of bindings/pmpi/handlers.hpp. It gets the
// parameters that mpi.h declares.

// clang-format off
#if MPI_VERSION >= 4
#define MULLION_SINCE_MPI_4(row) row
#else
#define MULLION_SINCE_MPI_4(row)
#endif
#define MULLION_WITH_LARGE_FORM(ROW, name, handler) ROW(name, handler) MULLION_SINCE_MPI_4(ROW(name##_c, handler))

#define MULLION_FUNCTIONS(ROW)                                                         \
  ROW(Barrier, Take<Collective::barrier>)                                              \
  MULLION_WITH_LARGE_FORM(ROW, Bcast, Take<Collective::broadcast>)                     \
  MULLION_WITH_LARGE_FORM(ROW, Reduce, Take<Collective::reduce>)                       \
  MULLION_WITH_LARGE_FORM(ROW, Allreduce, Take<Collective::allreduce>)                 \
  MULLION_WITH_LARGE_FORM(ROW, Reduce_scatter_block, Take<Collective::reduce_scatter>) \
  MULLION_WITH_LARGE_FORM(ROW, Allgather, Take<Collective::allgather>)                 \
  MULLION_WITH_LARGE_FORM(ROW, Alltoall, Take<Collective::alltoall>)                   \
  MULLION_WITH_LARGE_FORM(ROW, Gather, Take<Collective::gather>)                       \
  MULLION_WITH_LARGE_FORM(ROW, Scatter, Take<Collective::scatter>)                     \
  MULLION_WITH_LARGE_FORM(ROW, Scan, Take<Collective::scan>)                           \
  MULLION_WITH_LARGE_FORM(ROW, Exscan, Take<Collective::exscan>)                       \
  MULLION_WITH_LARGE_FORM(ROW, Allgatherv, Take<Collective::allgatherv>)               \
  MULLION_WITH_LARGE_FORM(ROW, Alltoallv, Take<Collective::alltoallv>)                 \
  MULLION_WITH_LARGE_FORM(ROW, Gatherv, Take<Collective::gatherv>)                     \
  MULLION_WITH_LARGE_FORM(ROW, Scatterv, Take<Collective::scatterv>)                   \
  MULLION_WITH_LARGE_FORM(ROW, Reduce_scatter, Take<Collective::reduce_scatterv>)      \
  ROW(Comm_dup, Duplicate)                                                             \
  ROW(Comm_dup_with_info, Duplicate)                                                   \
  ROW(Comm_idup, Duplicate)                                                            \
  MULLION_SINCE_MPI_4(ROW(Comm_idup_with_info, Duplicate))                             \
  ROW(Comm_create, Make<Over::parent>)                                                 \
  ROW(Comm_split, Make<Over::parent>)                                                  \
  ROW(Comm_split_type, Make<Over::parent>)                                             \
  ROW(Cart_create, Make<Over::parent>)                                                 \
  ROW(Cart_sub, Make<Over::parent>)                                                    \
  ROW(Graph_create, Make<Over::parent>)                                                \
  ROW(Dist_graph_create, Make<Over::parent>)                                           \
  ROW(Dist_graph_create_adjacent, Make<Over::parent>)                                  \
  ROW(Intercomm_merge, Make<Over::members>)                                            \
  ROW(Comm_create_group, Make<Over::members>)                                          \
  MULLION_SINCE_MPI_4(ROW(Comm_create_from_group, Make<Over::members>))                \
  ROW(Comm_free, Free)                                                                 \
  ROW(Comm_disconnect, Free)
// clang-format on
