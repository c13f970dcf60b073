// The calls that this rank has made in the current program. A wrong value, an error, a crash or a hang prints them.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <string>

namespace differential::trace {

// Catches crashes, and takes a call that lasts for more than `patience` seconds to hang. MPI must be running.
void install(int patience);

// Makes MPI's errors on a communicator end in fail().
void catch_errors(MPI_Comm communicator);

// Forgets the calls so far. A failure prints the heading before the calls, and the advice after them.
void restart(const std::string& heading, const std::string& advice);

// Records a call that is about to be made.
void add(const std::string& call);

// rewind() forgets the calls since mark(), so that a long run of correct calls does not bury the others.
std::size_t mark();
void rewind(std::size_t mark);

[[noreturn]] void fail(const std::string& reason);

}  // namespace differential::trace
