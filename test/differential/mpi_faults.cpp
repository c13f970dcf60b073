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

bool must_avoid(Fault fault, bool is_never_taken) {
  static const Taken in_this_run = calls_taken();
  const Taken taken = is_never_taken ? Taken::none : in_this_run;
  switch (fault) {
    // The drop-in cannot help these.
    case Fault::stride_of_minus_one_byte:
    case Fault::create_group_copies_attributes: return open_mpi != 0;

    // The drop-in always takes these calls.
    case Fault::unsigned_long_order: return open_mpi == 4 && taken == Taken::none;
    case Fault::unsigned_order:
    case Fault::lone_allgatherv: return mpich == 4 && taken == Taken::none;

    // By default, the drop-in may leave these calls to MPI.
    case Fault::offset_order:
    case Fault::narrow_sums_saturate:
    case Fault::type_sizes_differ:
    case Fault::interleaved_in_tree: return open_mpi != 0 && taken != Taken::all;
    case Fault::in_place_reduce: return mpich == 4 && taken != Taken::all;
    case Fault::lone_any_tag:
    case Fault::fragment_ends_in_element: return mpich != 0 && taken != Taken::all;
  }
  return false;
}

}  // namespace differential
