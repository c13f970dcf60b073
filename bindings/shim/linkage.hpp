#pragma once

#include <cstdint>
#include <initializer_list>

// What the dynamic linker can tell the shim about the program.
namespace mullion::detail {

/// A function that every MPI has, and that no profiler replaces.
inline constexpr const char* mpi_landmark = "PMPI_Get_library_version";

/// The function of that name in the next library in link order, which may be a profiler. Or else in an MPI that the
/// program has loaded for itself alone, as Python does. Null if there is none.
void* next_in_link_order(const char* name);

/// The same for a function that is not in MPI's C library.
void* next_in_any_library(const char* name);

/// Whether the program, or a library before this one, defines a function of that name. The report's library does not
/// count, since it must change no call's way.
bool is_defined_earlier(const char* name);

/// Empty for an address in no library.
const char* library_of(const void* address);

/// Whether the file name of the library at `address` contains any of the `marks`.
bool is_in(const void* address, std::initializer_list<const char*> marks);

enum class Caller : std::uint8_t { fortran_layer, mpi_or_mullion, other };

Caller caller_at(const void* code);

}  // namespace mullion::detail
