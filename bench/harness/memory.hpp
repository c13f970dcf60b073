#pragma once

#include <mpi.h>

#include <fstream>
#include <string>

namespace mullion::bench {

/// Collective. The ranks' mean resident memory. Shared pages count in equal parts for the processes that have touched
/// them.
inline long proportional_kibibytes() {
  MPI_Barrier(MPI_COMM_WORLD);
  std::ifstream file{"/proc/self/smaps_rollup"};
  long kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == "Pss:") file >> kibibytes;
  }
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Allreduce(MPI_IN_PLACE, &kibibytes, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return kibibytes / ranks;
}

}  // namespace mullion::bench
