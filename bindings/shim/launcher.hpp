#pragma once

#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace mullion::detail {

/// As the launcher says, for where MPI cannot be asked.
inline bool may_be_first_rank() {
  for (const char* const variable : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const char* const rank = std::getenv(variable)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

}  // namespace mullion::detail
