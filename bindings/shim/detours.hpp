#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>

// What libmullion_pmpi.so and libmullion.so tell each other. The first links no MPI, so that it can be preloaded into
// any program, and loads the second once it has seen the right MPI start.
namespace mullion::detail {

/// Any of MPI's functions. Every 64-bit Linux passes up to nine integers and pointers as so many machine words. So a
/// call can be passed on whole even in a program built for another MPI, whose handles may be wider.
using Word = std::uintptr_t;
using MpiFunction = int(Word, Word, Word, Word, Word, Word, Word, Word, Word);
static_assert(sizeof(Word) == sizeof(MPI_Count));

struct Detour {
  const char* name;
  MpiFunction* next;                   ///< where a call goes that the drop-in does not take
  MpiFunction* replacement = nullptr;  ///< filled in by the drop-in
};

/// Collective over MPI_COMM_WORLD.
extern "C" void mullion_start_drop_in(Detour* detours, std::size_t count) noexcept;

}  // namespace mullion::detail

// clang-format off
#define MULLION_WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i

#if MPI_VERSION >= 4
#define MULLION_BOTH_FORMS(APPLY, name, collective) APPLY(name, collective) APPLY(name##_c, collective)
#else
#define MULLION_BOTH_FORMS(APPLY, name, collective) APPLY(name, collective)
#endif

/// Expands to APPLY(name without MPI_, enumerator of Collective) for each function that the drop-in can take.
#define MULLION_FOR_EACH_FUNCTION(APPLY)                          \
  APPLY(Barrier, barrier)                                         \
  MULLION_BOTH_FORMS(APPLY, Bcast, broadcast)                     \
  MULLION_BOTH_FORMS(APPLY, Reduce, reduce)                       \
  MULLION_BOTH_FORMS(APPLY, Allreduce, allreduce)                 \
  MULLION_BOTH_FORMS(APPLY, Reduce_scatter_block, reduce_scatter) \
  MULLION_BOTH_FORMS(APPLY, Allgather, allgather)                 \
  MULLION_BOTH_FORMS(APPLY, Alltoall, alltoall)                   \
  MULLION_BOTH_FORMS(APPLY, Gather, gather)                       \
  MULLION_BOTH_FORMS(APPLY, Scatter, scatter)                     \
  MULLION_BOTH_FORMS(APPLY, Scan, scan)                           \
  MULLION_BOTH_FORMS(APPLY, Exscan, exscan)                       \
  MULLION_BOTH_FORMS(APPLY, Allgatherv, allgatherv)               \
  MULLION_BOTH_FORMS(APPLY, Alltoallv, alltoallv)                 \
  MULLION_BOTH_FORMS(APPLY, Gatherv, gatherv)                     \
  MULLION_BOTH_FORMS(APPLY, Scatterv, scatterv)                   \
  MULLION_BOTH_FORMS(APPLY, Reduce_scatter, reduce_scatterv)

/// Expands to APPLY(name without MPI_) for each function that frees a communicator. The drop-in only watches these.
#define MULLION_FOR_EACH_DESTRUCTOR(APPLY) APPLY(Comm_free) APPLY(Comm_disconnect)
// clang-format on
