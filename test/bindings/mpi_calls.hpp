#pragma once

#include <cstdlib>
#include <string_view>

#include "test/bindings/profiler.hpp"
#include "test/support/model.hpp"
#include "test/support/support.hpp"

namespace mullion::test {

inline int rank_in(MPI_Comm communicator = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

inline int ranks_in(MPI_Comm communicator = MPI_COMM_WORLD) {
  int size = 0;
  MPI_Comm_size(communicator, &size);
  return size;
}

inline bool takes_all_it_can() {
  const char* const mode = std::getenv("MULLION_PMPI");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return mode != nullptr && std::string_view{mode} == "always";
}

/// How many calls in `action` the drop-in forwarded.
inline int forwarded_by(const std::function<void()>& action) {
  const int before = forwarded_calls();
  action();
  return forwarded_calls() - before;
}

/// A buffer for MPI: `count` of `type` make a block.
struct Typed {
  void* address;
  int count;
  MPI_Datatype type;
};

inline int call_mpi(MPI_Comm comm, const Case& call, Typed in, Typed out) {
  const bool is_root = rank_in(comm) == call.root;
  const bool at_root_only = call.collective == Collective::reduce || call.collective == Collective::gather;
  if (call.in_place && call.collective == Collective::scatter) {
    if (is_root) out = {MPI_IN_PLACE, -1, MPI_DATATYPE_NULL};
  } else if (call.in_place && (is_root || !at_root_only)) {
    in = {MPI_IN_PLACE, -1, MPI_DATATYPE_NULL};
  }
  switch (call.collective) {
    default: break;
    case Collective::barrier: return MPI_Barrier(comm);
    case Collective::broadcast: return MPI_Bcast(out.address, out.count, out.type, call.root, comm);
    case Collective::reduce:
      return MPI_Reduce(in.address, is_root ? out.address : nullptr, out.count, out.type, MPI_SUM, call.root, comm);
    case Collective::allreduce: return MPI_Allreduce(in.address, out.address, out.count, out.type, MPI_SUM, comm);
    case Collective::reduce_scatter:
      return MPI_Reduce_scatter_block(in.address, out.address, out.count, out.type, MPI_SUM, comm);
    case Collective::allgather:
      return MPI_Allgather(in.address, in.count, in.type, out.address, out.count, out.type, comm);
    case Collective::alltoall:
      return MPI_Alltoall(in.address, in.count, in.type, out.address, out.count, out.type, comm);
    case Collective::gather:
      return MPI_Gather(in.address, in.count, in.type, out.address, out.count, out.type, call.root, comm);
    case Collective::scatter:
      return MPI_Scatter(in.address, in.count, in.type, out.address, out.count, out.type, call.root, comm);
  }
  return MPI_ERR_OTHER;
}

inline testing::AssertionResult gives_right_result(MPI_Comm comm, Case call) {
  call.in_place |= call.collective == Collective::broadcast;
  const Model model{call, rank_in(comm), ranks_in(comm)};
  const auto count = static_cast<int>(call.count);
  EXPECT_EQ(
      call_mpi(comm, call, {model.input().data(), count, MPI_UINT32_T}, {model.output().data(), count, MPI_UINT32_T}),
      MPI_SUCCESS);
  return model.is_right();
}

}  // namespace mullion::test
