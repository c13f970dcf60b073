#pragma once

// What the dynamic linker can tell the drop-in about the program.
namespace mullion::detail {

/// The function of that name in the next library in link order, which may be a profiler.
void* next_in_link_order(const char* name);

/// Whether the program's MPI is the one that this library was built for. If it is not, one rank says so.
bool check_programs_mpi();

/// Whether some code belongs to the library with MPI's Fortran bindings.
bool is_in_fortran_layer(const void* code);

}  // namespace mullion::detail
