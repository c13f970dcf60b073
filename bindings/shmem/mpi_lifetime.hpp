#pragma once

#include <cstdint>

// MPI can begin and end only once, but OpenSHMEM and the program may each want to do both, in any order. So it begins
// with the first, and ends once both have finished. If the program has never begun it, it ends as the process does,
// since until then the program still might.
namespace mullion::detail::shmem {

/// Unless MPI is running. The level is one of OpenSHMEM's.
void begin_mpi(int thread_level);

enum class MpiEnd : std::uint8_t { if_program_has_asked, with_process };
void end_mpi(MpiEnd when);

[[noreturn]] void abort_mpi(int status);

/// False in a forked child.
bool is_process_that_began();

}  // namespace mullion::detail::shmem
