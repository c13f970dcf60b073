#pragma once

#include <cstdint>

namespace differential {

struct Options {
  std::uint64_t seed = 1;  // of the first program; the next has the next number
  int programs = 10;
  int seconds = 0;    // if not 0, programs follow each other for this long instead
  int patience = 60;  // a call that takes more seconds is taken to hang

  // Lets ranks start MPI_Comm_idup at different points among other collectives, and call collectives on a new
  // communicator while its MPI_Comm_idup is pending. Both are legal. They are off because they hang on Open MPI with
  // the drop-in, which makes MPI collectives of its own inside the program's calls.
  bool risky_idup = false;
};

}  // namespace differential
