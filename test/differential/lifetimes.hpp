#pragma once

#include <mpi.h>

#include "test/differential/program.hpp"

namespace differential {

// Adds a new communicator to the program, and perhaps uses it at once. Ranks that are not in it pass MPI_COMM_NULL.
void adopt(Program& program, MPI_Comm handle);

}  // namespace differential
