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

void learn_placement() {
  MPI_Comm node{};
  int on_node = 0;
  int in_world = 0;
  PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &on_node);
  MPI_Comm_size(MPI_COMM_WORLD, &in_world);
  PMPI_Comm_free(&node);
  world_spans_nodes = on_node < in_world || std::getenv("MULLION_RANKS_PER_NODE") || std::getenv("MULLION_TRANSPORT");
}

bool must_avoid(Fault fault, bool may_be_forwarded) {
  static const Taken in_this_run = calls_taken();
  const Taken taken = may_be_forwarded ? Taken::none : in_this_run;
  const bool leaves_large_blocks = taken == Taken::none || (taken == Taken::some && world_spans_nodes);
  switch (fault) {
    // The drop-in cannot help these.
    case Fault::stride_of_minus_one_byte:
    case Fault::create_group_copies_attributes: return open_mpi != 0;
    case Fault::create_group_copies_topology: return open_mpi == 4;
    case Fault::lone_any_tag: return mpich != 0;
    case Fault::lone_alltoall_in_place:
    case Fault::testany_leaves_status: return mpich == 4;

    // The drop-in takes these calls under any setting, if it can.
    case Fault::communicator_freed_while_pending:
    case Fault::lone_alltoallw:
    case Fault::types_of_w_form_freed:
    case Fault::handles_of_persistent_freed:
    case Fault::collective_beside_idup:
    case Fault::deferred_order_in_grid:
    case Fault::deferred_reduce_with_margin:
    case Fault::unsigned_long_order: return open_mpi == 4 && taken == Taken::none;
    case Fault::inactive_collective:
    case Fault::testall_of_persistent:
    case Fault::gather_reads_at_init:
    case Fault::allgather_releases_type:
    case Fault::scatter_started_again:
    case Fault::long_testall:
    case Fault::unsigned_order:
    case Fault::lone_allgatherv: return mpich == 4 && taken == Taken::none;
    case Fault::lone_first_rank_in_reduce: return mpich == 4 && taken == Taken::none && world_spans_nodes;
    case Fault::deferred_v_form_in_place: return (open_mpi == 4 || mpich == 4) && taken == Taken::none;

    // By default, the drop-in leaves large blocks across nodes to MPI.
    case Fault::reduce_with_margin:
    case Fault::large_allgatherv:
    case Fault::v_form_in_place:
    case Fault::w_form_of_unequal_degrees:
    case Fault::order_of_repeated_edges: return mpich == 4 && leaves_large_blocks;
    case Fault::allreduce_with_margin:
    case Fault::count_without_edges: return open_mpi == 4 && leaves_large_blocks;

    // By default, the drop-in may leave these calls to MPI.
    case Fault::offset_order:
    case Fault::narrow_sums_saturate:
    case Fault::type_sizes_differ:
    case Fault::interleaved_in_tree: return open_mpi != 0 && taken != Taken::all;
    case Fault::packing_by_handle:
    case Fault::uneven_scatter_in_place:
    case Fault::status_of_null_receive:
    case Fault::ordered_reduce_scatter:
    case Fault::in_place_reduce: return mpich == 4 && taken != Taken::all;
    case Fault::fragment_ends_in_element: return mpich != 0 && taken != Taken::all;
  }
  return false;
}

}  // namespace differential
