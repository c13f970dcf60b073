#include "test/differential/reducing.hpp"

#include <numeric>

#include "test/differential/mpi_faults.hpp"
#include "test/differential/reduction.hpp"

namespace differential {
namespace {

// MPI_Allreduce, MPI_Scan and MPI_Exscan differ only in how many ranks' operands a rank gets.
void reduce_first_ranks(Call& call, const char* name, decltype(MPI_Scan)* function, int ranks) {
  Reduction reduction(call);
  const int count = reduction.random_count();
  const Buffer in = call.in_place ? Buffer::in_place() : reduction.operands(count);
  Buffer out = call.in_place ? reduction.operands(count) : reduction.room(count);

  call.log(reduction.named(name), in, out);
  function(in.address(), out.address(), count, reduction.type(), reduction.op(), call.comm.handle);
  if (ranks > 0) {
    reduction.expect(out, ranks, 0, count);
  } else if (!call.in_place) {
    out.received(0);  // MPI_Exscan leaves rank 0's result undefined, but in place it must not change it
  }
}

}  // namespace

void allreduce(Call& call) { reduce_first_ranks(call, "MPI_Allreduce", MPI_Allreduce, call.comm.size); }
void scan(Call& call) { reduce_first_ranks(call, "MPI_Scan", MPI_Scan, call.comm.rank + 1); }
void exscan(Call& call) { reduce_first_ranks(call, "MPI_Exscan", MPI_Exscan, call.comm.rank); }

void reduce(Call& call) {
  Reduction reduction(call);
  const int count = reduction.random_count();
  const bool is_large = count * reduction.extent() > 2048;
  if (call.in_place && is_large && must_avoid(Fault::in_place_reduce, call.is_never_taken)) call.root = 0;
  const bool in_place = call.in_place && call.is_root();
  const Buffer in = in_place ? Buffer::in_place() : reduction.operands(count);
  Buffer out = in_place ? reduction.operands(count) : call.is_root() ? reduction.room(count) : Buffer::ignored();

  call.log(call.rooted(reduction.named("MPI_Reduce")), in, out);
  MPI_Reduce(in.address(), out.address(), count, reduction.type(), reduction.op(), call.root, call.comm.handle);
  if (call.is_root()) reduction.expect(out, call.comm.size, 0, count);
}

void reduce_scatter(Call& call, Form form) {
  Reduction reduction(call);
  std::vector<int> counts(static_cast<std::size_t>(call.comm.size), reduction.random_count());
  if (form == Form::varying) {
    for (int& count : counts) count = call.shared.one_in(5) ? 0 : call.shared.between(1, count + 1);
  }
  const auto mine = counts.begin() + call.comm.rank;
  const int total = std::accumulate(counts.begin(), counts.end(), 0);
  const Buffer in = call.in_place ? Buffer::in_place() : reduction.operands(total);
  Buffer out = call.in_place ? reduction.operands(total) : reduction.room(*mine);

  if (form == Form::regular) {
    call.log(reduction.named("MPI_Reduce_scatter_block"), in, out);
    MPI_Reduce_scatter_block(in.address(), out.address(), *mine, reduction.type(), reduction.op(), call.comm.handle);
  } else {
    call.log(text(reduction.named("MPI_Reduce_scatter"), " into ", counts), in, out);
    MPI_Reduce_scatter(in.address(), out.address(), counts.data(), reduction.type(), reduction.op(), call.comm.handle);
  }
  reduction.expect(out, call.comm.size, std::accumulate(counts.begin(), mine, 0), *mine);
}

}  // namespace differential
