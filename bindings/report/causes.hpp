#pragma once

#include <string_view>

#include "bindings/pmpi/report.hpp"

namespace mullion::detail::reporting {

/// What a report says of a Verdict.
struct Cause {
  std::string_view key;     ///< in JSON, where it never changes
  std::string_view reason;  ///< follows "forwarded"
  std::string_view remedy;
};

constexpr Cause cause_of(Verdict verdict) {
  constexpr std::string_view force = "MULLION_PMPI=always would take them.";
  switch (verdict) {
    case Verdict::handled: break;
    case Verdict::off: return {"off", "since MULLION_PMPI is off", "Unset MULLION_PMPI."};
    case Verdict::skipped:
      return {"skipped", "since MULLION_PMPI_SKIP names the function", "Remove it from MULLION_PMPI_SKIP."};
    case Verdict::foreign_gpu:
      return {"foreign_gpu", "since the program uses a GPU runtime that this build lacks",
              "Build Mullion for that runtime, with MULLION_GPU."};
    case Verdict::intercommunicator:
      return {"intercommunicator", "on an intercommunicator",
              "Calls on the result of MPI_Intercomm_merge would be taken, within one job."};
    case Verdict::beyond_the_world:
      return {"beyond_the_world", "on a communicator that reaches beyond MPI_COMM_WORLD",
              "Start all of its ranks with one mpiexec."};
    case Verdict::unseen:
      return {"unseen_communicator", "on a communicator that the drop-in did not see being made",
              "Make it by the constructor's MPI_ name, and not by its PMPI_ name."};
    case Verdict::refused:
      return {"bad_arguments", "for MPI to refuse their arguments", "Look at the errors that those calls return."};
    case Verdict::no_kernel:
      return {"operator_or_type", "for their operator or type",
              "Use a standard C type on which MPI defines that operator."};
    case Verdict::large_element:
      return {"large_element", "since an element of their type has more than 32 KiB",
              "Reduce a larger count of a smaller type."};
    case Verdict::deferred_operator:
      return {"deferred_operator", "since only MPI can call the program's operator in the background",
              "The blocking form would be taken, and so would a predefined operator."};
    case Verdict::deferred_by_mpi:
      return {"deferred_by_mpi", "since only MPI can serve other nodes in the background",
              "Use the blocking form, or one node with the default transport and algorithms."};
    case Verdict::no_thread:
      return {"no_thread", "since some rank could not start a thread",
              "Raise the limit on processes or on memory (ulimit -u, ulimit -v)."};
    case Verdict::one_rank: return {"one_rank", "on a communicator of one rank", force};
    case Verdict::tuned: return {"tuned", "since the tuning file leaves them to MPI", force};
    case Verdict::across_nodes: return {"across_nodes", "since MPI is as fast for large blocks across nodes", force};
    case Verdict::gpu_aware_mpi: return {"gpu_aware_mpi", "since a GPU-aware MPI is as fast for large blocks", force};
    case Verdict::mpis_request:
      return {"mpis_request", "since Open MPI 5's Fortran layer needs a request of its own for them",
              "The nonblocking form would be taken."};
    case Verdict::gpu_messages:
      return {"gpu_messages", "since some rank has a GPU, whose memory MPI may take",
              "If no message is in GPU memory, set MULLION_GPU_AWARE_MPI=off and MULLION_PMPI=always."};
    case Verdict::no_ring:
      return {"no_ring", "since some ranks of a node share no ring",
              "Unset MULLION_TRANSPORT, or raise the limit on memory or files (ulimit -v, ulimit -n)."};
    case Verdict::fell_back:
      return {"fell_back", "since their receiver once had a receive from any source pending where MPI could block it",
              "Post such receives on a communicator of their own."};
    case Verdict::other_node:
      return {"other_node", "since the peer, or every other rank of the communicator, is not on this node",
              "Place ranks that exchange many messages on one node."};
    case Verdict::window_across_nodes:
      return {"window_across_nodes", "since the window spans nodes",
              "Windows among the ranks of one node would be taken."};
    case Verdict::window_memory:
      return {"window_memory", "since the window is dynamic, or lies in memory that other ranks cannot map",
              "Use MPI_Win_allocate, or MPI_Alloc_mem with MULLION_PMPI_ALLOC_MEM=1."};
    case Verdict::no_room:
      return {"no_room", "since some rank could not allocate or map the window's memory",
              "Unset MULLION_TRANSPORT and MULLION_HEAP_SIZE, or raise the limit on memory or files (ulimit -v, ulimit "
              "-n)."};
  }
  return {};
}

/// Whether a call's operator and type are part of that cause. MPI would then accept both handles.
constexpr bool is_about_operands(Verdict verdict) {
  return verdict == Verdict::no_kernel || verdict == Verdict::large_element || verdict == Verdict::deferred_operator;
}

}  // namespace mullion::detail::reporting
