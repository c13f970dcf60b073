#pragma once

#include <mpi.h>

#include <utility>

// The drop-in passes a status as a pointer, which is null if the program has no use for it.
namespace mullion::detail {

inline MPI_Status* unless_ignored(MPI_Status* status) { return status != MPI_STATUS_IGNORE ? status : nullptr; }

/// Only a call that completes several requests may write a status's error.
inline void replace_all_but_error(MPI_Status* status, const MPI_Status& by) {
  if (status != nullptr) status->MPI_ERROR = std::exchange(*status, by).MPI_ERROR;
}

/// What the standard calls so. Its hidden fields are MPI's to set.
inline MPI_Status empty_status() {
  MPI_Request none = MPI_REQUEST_NULL;
  MPI_Status status{};
  PMPI_Wait(&none, &status);
  return status;
}

}  // namespace mullion::detail
