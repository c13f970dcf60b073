// Lets a program begin and end MPI while OpenSHMEM is running. See mpi_lifetime.hpp.
#include <dlfcn.h>
#include <mpi.h>

#include "bindings/shmem/core.hpp"

namespace {

template <class... Parameters>
int pass_on(const char* name, Parameters... arguments) {
  return reinterpret_cast<int (*)(Parameters...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
int MPI_Init(int* argc, char*** argv) {
  return mullion::detail::shmem::absorbs_mpi_init() ? MPI_SUCCESS : pass_on("MPI_Init", argc, argv);
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return mullion::detail::shmem::absorbs_mpi_init() ? PMPI_Query_thread(provided)
                                                    : pass_on("MPI_Init_thread", argc, argv, required, provided);
}

int MPI_Finalize() { return mullion::detail::shmem::absorbs_mpi_finalize() ? MPI_SUCCESS : pass_on("MPI_Finalize"); }
// NOLINTEND(readability-identifier-naming)
