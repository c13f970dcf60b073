#pragma once

#include <cstdint>
#include <limits>

namespace differential {

struct Options {
  static constexpr int no_limit = std::numeric_limits<int>::max();

  std::uint64_t seed = 1;  // of the first program; the next has the next number

  // Programs follow each other until either limit is reached.
  int programs = no_limit;
  int seconds = no_limit;

  int patience = 60;  // a call that takes more seconds is taken to hang

  // Lets ranks start MPI_Comm_idup at different points among other collectives, and call collectives on a new
  // communicator while its MPI_Comm_idup is pending. Both are legal. They are off because they hang the drop-in on
  // Open MPI: it makes MPI collectives of its own inside the program's calls.
  bool risky_idup = false;
};

}  // namespace differential
