#include "test/differential/moves.hpp"

#include "test/differential/mpi_faults.hpp"

namespace differential {

void barrier(Call& call) {
  trace::add(text("MPI_Barrier on ", call.comm.name));
  MPI_Barrier(call.comm.handle);
}

void bcast(Call& call) {
  Transfer transfer(call, Form::regular);
  Buffer data = transfer.one_block(transfer.records(call.root, 0));
  if (call.is_root()) data.fill(0, transfer.message(call.root, 0));

  const Buffer none = Buffer::ignored();
  call.log(call.rooted("MPI_Bcast"), call.is_root() ? data : none, call.is_root() ? none : data);
  MPI_Bcast(data.address(), data.count(), data.type(), call.root, call.comm.handle);
  data.expect(0, transfer.message(call.root, 0));
}

void gather(Call& call, Form form) {
  Transfer transfer(call, form);
  if (form == Form::regular && must_avoid(Fault::interleaved_in_tree)) transfer.forbid_columns();
  const int me = call.comm.rank;
  const bool in_place = call.in_place && call.is_root();
  const auto size_from = [&](int rank) { return transfer.records(rank, 0); };
  Buffer in = in_place ? Buffer::in_place() : transfer.one_block(size_from(me));
  Buffer out = call.is_root() ? transfer.block_for_each_rank(size_from) : Buffer::ignored();
  (in_place ? out : in).fill(in_place ? me : 0, transfer.message(me, 0));

  if (form == Form::regular) {
    call.log(call.rooted("MPI_Gather"), in, out);
    MPI_Gather(in.address(), in.count(), in.type(), out.address(), out.count(), out.type(), call.root,
               call.comm.handle);
  } else {
    call.log(call.rooted("MPI_Gatherv"), in, out);
    MPI_Gatherv(in.address(), in.count(), in.type(), out.address(), out.counts(), out.displacements(), out.type(),
                call.root, call.comm.handle);
  }
  if (!call.is_root()) return;
  for (int rank = 0; rank < call.comm.size; ++rank) out.expect(rank, transfer.message(rank, 0));
}

void scatter(Call& call, Form form) {
  Transfer transfer(call, form);
  if (form == Form::regular && must_avoid(Fault::interleaved_in_tree)) transfer.forbid_columns();
  const int me = call.comm.rank;
  const bool in_place = call.in_place && call.is_root();
  const auto size_to = [&](int rank) { return transfer.records(call.root, rank); };
  Buffer in = call.is_root() ? transfer.block_for_each_rank(size_to) : Buffer::ignored();
  Buffer out = in_place ? Buffer::in_place() : transfer.one_block(size_to(me));
  if (call.is_root()) {
    for (int rank = 0; rank < call.comm.size; ++rank) in.fill(rank, transfer.message(me, rank));
  }

  if (form == Form::regular) {
    call.log(call.rooted("MPI_Scatter"), in, out);
    MPI_Scatter(in.address(), in.count(), in.type(), out.address(), out.count(), out.type(), call.root,
                call.comm.handle);
  } else {
    call.log(call.rooted("MPI_Scatterv"), in, out);
    MPI_Scatterv(in.address(), in.counts(), in.displacements(), in.type(), out.address(), out.count(), out.type(),
                 call.root, call.comm.handle);
  }
  if (!in_place) out.expect(0, transfer.message(call.root, me));
}

void allgather(Call& call, Form form) {
  if (call.comm.size == 1 && must_avoid(Fault::lone_allgatherv)) form = Form::regular;
  Transfer transfer(call, form);
  if (form == Form::varying && must_avoid(Fault::type_sizes_differ)) transfer.equalize_type_sizes();
  const int me = call.comm.rank;
  const auto size_from = [&](int rank) { return transfer.records(rank, 0); };
  Buffer in = call.in_place ? Buffer::in_place() : transfer.one_block(size_from(me));
  Buffer out = transfer.block_for_each_rank(size_from);
  (call.in_place ? out : in).fill(call.in_place ? me : 0, transfer.message(me, 0));

  if (form == Form::regular) {
    call.log("MPI_Allgather", in, out);
    MPI_Allgather(in.address(), in.count(), in.type(), out.address(), out.count(), out.type(), call.comm.handle);
  } else {
    call.log("MPI_Allgatherv", in, out);
    MPI_Allgatherv(in.address(), in.count(), in.type(), out.address(), out.counts(), out.displacements(), out.type(),
                   call.comm.handle);
  }
  for (int rank = 0; rank < call.comm.size; ++rank) out.expect(rank, transfer.message(rank, 0));
}

void alltoall(Call& call, Form form) {
  Transfer transfer(call, form);
  const int me = call.comm.rank;
  const auto size_to = [&](int rank) { return transfer.records(me, rank); };
  const auto size_from = [&](int rank) { return transfer.records(rank, me); };
  Buffer in = call.in_place ? Buffer::in_place() : transfer.block_for_each_rank(size_to);
  Buffer out = transfer.block_for_each_rank(size_from);
  for (int rank = 0; rank < call.comm.size; ++rank) (call.in_place ? out : in).fill(rank, transfer.message(me, rank));

  if (form == Form::regular) {
    call.log("MPI_Alltoall", in, out);
    MPI_Alltoall(in.address(), in.count(), in.type(), out.address(), out.count(), out.type(), call.comm.handle);
  } else {
    call.log("MPI_Alltoallv", in, out);
    MPI_Alltoallv(in.address(), in.counts(), in.displacements(), in.type(), out.address(), out.counts(),
                  out.displacements(), out.type(), call.comm.handle);
  }
  for (int rank = 0; rank < call.comm.size; ++rank) out.expect(rank, transfer.message(rank, me));
}

}  // namespace differential
