#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>

// What libmullion_pmpi.so and libmullion.so tell each other. The first links no MPI, so that it can be preloaded into
// any program, and loads the second once it has seen the right MPI start.
namespace mullion::detail {

/// Any of MPI's functions. Every 64-bit Linux passes up to thirteen integers and pointers as so many machine words. So
/// a call can be passed on whole even in a program built for another MPI, whose handles may be wider.
using Word = std::uintptr_t;
using MpiFunction = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
static_assert(sizeof(Word) == sizeof(MPI_Count));

struct Detour {
  const char* name;
  MpiFunction* next;                   ///< where a call goes that the drop-in does not take
  MpiFunction* replacement = nullptr;  ///< filled in by the drop-in
};

/// One of MULLION_FORTRAN_HOOKS.
using FortranHook = int(const MPI_Fint* window, const MPI_Fint* key, MPI_Aint* value);

/// Collective over MPI_COMM_WORLD.
extern "C" void mullion_start_drop_in(Detour* detours, std::size_t count) noexcept;

}  // namespace mullion::detail

// clang-format off
#define MULLION_WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m
#define MULLION_PASS a, b, c, d, e, f, g, h, i, j, k, l, m
// clang-format on
