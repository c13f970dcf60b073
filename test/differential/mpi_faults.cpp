#include "test/differential/mpi_faults.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>
#include <string_view>

namespace differential {
namespace {

// The major version of the MPI in use, and 0 for the other.
#if defined(OPEN_MPI)
constexpr int open_mpi = OMPI_MAJOR_VERSION, mpich = 0;
#elif defined(MPICH_NUMVERSION)
constexpr int open_mpi = 0, mpich = MPICH_NUMVERSION / 10000000;
#else
constexpr int open_mpi = 0, mpich = 0;
#endif

// Which collectives on intracommunicators the drop-in takes, by its manual.
enum class Taken { none, some, all };

Taken calls_taken() {
  Dl_info found{};
  dladdr(dlsym(RTLD_DEFAULT, "MPI_Barrier"), &found);
  if (!found.dli_fname || std::string_view(found.dli_fname).find("libmullion") == std::string_view::npos) {
    return Taken::none;
  }
  const char* setting = std::getenv("MULLION_PMPI");
  const std::string_view mode = setting ? setting : "on";
  return mode == "always" ? Taken::all : mode == "on" ? Taken::some : Taken::none;
}

}  // namespace

bool must_avoid(Fault fault) {
  static const Taken taken = calls_taken();
  switch (fault) {
    // Open MPI 4.1 takes a vector whose stride is -1 byte to be contiguous. The drop-in cannot help that.
    case Fault::stride_of_minus_one_byte: return open_mpi != 0;
    // MPICH 4.0 compares all unsigned types as signed in MPI_MIN and MPI_MAX, and Open MPI 4.1 MPI_UNSIGNED_LONG.
    case Fault::unsigned_order: return mpich == 4 && taken == Taken::none;
    case Fault::unsigned_long_order: return open_mpi == 4 && taken == Taken::none;
    case Fault::narrow_sums_saturate: return open_mpi != 0 && taken != Taken::all && !getenv("NOSAT");
    case Fault::type_sizes_differ: return open_mpi != 0 && taken != Taken::all;
    // MPICH 4.0 ignores the displacement in MPI_Allgatherv on one rank.
    case Fault::lone_allgatherv: return mpich == 4 && taken == Taken::none;
    // Open MPI 4.1 compares MPI_OFFSET as unsigned in MPI_MIN and MPI_MAX.
    case Fault::offset_order: return open_mpi != 0 && taken != Taken::all;
    // On a communicator of one rank, MPICH 4.0 lets a receive with MPI_ANY_TAG take a collective's message.
    case Fault::lone_any_tag: return mpich != 0 && taken != Taken::all;
    // MPICH 4.0 crashes in an MPI_Reduce of over 2 KiB in place, unless the root is rank 0.
    case Fault::in_place_reduce: return mpich == 4 && taken != Taken::all;
    // Open MPI 4.1 runs the parent's copy callbacks in MPI_Comm_create_group. The drop-in cannot help that.
    case Fault::create_group_copies_attributes: return open_mpi != 0;
    // In MPI_Gather and MPI_Scatter, Open MPI 4.1 keeps other ranks' blocks as further copies of this rank's type.
    // Those overlap if the type's copies interleave.
    case Fault::interleaved_in_tree: return open_mpi != 0 && taken != Taken::all;
  }
  return false;
}

}  // namespace differential
