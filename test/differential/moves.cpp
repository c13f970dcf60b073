#include "test/differential/moves.hpp"

namespace differential {

void barrier(Operation& call) { call.issue("MPI_Barrier", MPI_Barrier, MPI_Ibarrier, PERSISTENT(Barrier)); }

void bcast(Operation& call) {
  Transfer transfer(call, Form::regular);
  Buffer& data = call.keep(transfer.one_block(transfer.records(call.root, 0)));
  if (call.is_root()) call.sends(data, 0, transfer.message(call.root, 0));
  call.receives(data, 0, transfer.message(call.root, 0));

  call.note(text(" with root ", call.root));
  ISSUE(call, Bcast, Ibcast, data.address(), data.count(), data.type(), call.root);
}

void gather(Operation& call, Form form) {
  if (call.mode == Mode::persistent && call.must_avoid(Fault::gather_reads_at_init)) form = Form::varying;
  Transfer transfer(call, form);
  if (form == Form::regular && call.must_avoid(Fault::interleaved_in_tree)) transfer.forbid_columns();
  const int me = call.comm.rank;
  const bool in_place = call.in_place && call.is_root();
  const auto size_from = [&](int rank) { return transfer.records(rank, 0); };
  Buffer& in = call.keep(in_place ? Buffer::in_place() : transfer.one_block(size_from(me)));
  Buffer& out = call.keep(call.is_root() ? transfer.block_for_each_rank(size_from) : Buffer::ignored());
  call.sends(in_place ? out : in, in_place ? me : 0, transfer.message(me, 0));
  if (call.is_root()) {
    for (int rank = 0; rank < call.comm.size; ++rank) call.receives(out, rank, transfer.message(rank, 0));
  }

  call.note(text(" with root ", call.root));
  if (form == Form::regular) {
    ISSUE(call, Gather, Igather, in.address(), in.count(), in.type(), out.address(), out.count(), out.type(),
          call.root);
  } else {
    ISSUE(call, Gatherv, Igatherv, in.address(), in.count(), in.type(), out.address(), out.counts(),
          out.displacements(), out.type(), call.root);
  }
}

void scatter(Operation& call, Form form) {
  if (call.mode == Mode::persistent && call.must_avoid(Fault::scatter_started_again)) form = Form::varying;
  Transfer transfer(call, form);
  if (form == Form::regular && call.must_avoid(Fault::interleaved_in_tree)) transfer.forbid_columns();
  const int me = call.comm.rank;
  const bool in_place = call.in_place && call.is_root();
  const auto size_to = [&](int rank) { return transfer.records(call.root, rank); };
  Buffer& in = call.keep(call.is_root() ? transfer.block_for_each_rank(size_to) : Buffer::ignored());
  Buffer& out = call.keep(in_place ? Buffer::in_place() : transfer.one_block(size_to(me)));
  if (call.is_root()) {
    for (int rank = 0; rank < call.comm.size; ++rank) call.sends(in, rank, transfer.message(me, rank));
  }
  if (!in_place) call.receives(out, 0, transfer.message(call.root, me));

  call.note(text(" with root ", call.root));
  if (form == Form::regular) {
    ISSUE(call, Scatter, Iscatter, in.address(), in.count(), in.type(), out.address(), out.count(), out.type(),
          call.root);
  } else {
    ISSUE(call, Scatterv, Iscatterv, in.address(), in.counts(), in.displacements(), in.type(), out.address(),
          out.count(), out.type(), call.root);
  }
}

void allgather(Operation& call, Form form) {
  const bool avoids_regular = call.mode == Mode::persistent && call.must_avoid(Fault::allgather_releases_type);
  const bool avoids_varying = call.comm.size == 1 && call.must_avoid(Fault::lone_allgatherv);
  if (avoids_regular && avoids_varying) return bcast(call);
  if (avoids_regular) form = Form::varying;
  if (avoids_varying) form = Form::regular;
  if (form == Form::varying && call.must_avoid(Fault::large_allgatherv)) call.bytes %= 2048;
  Transfer transfer(call, form);
  if (form == Form::varying && call.must_avoid(Fault::type_sizes_differ)) transfer.equalize_type_sizes();
  const int me = call.comm.rank;
  const auto size_from = [&](int rank) { return transfer.records(rank, 0); };
  Buffer& in = call.keep(call.in_place ? Buffer::in_place() : transfer.one_block(size_from(me)));
  Buffer& out = call.keep(transfer.block_for_each_rank(size_from));
  call.sends(call.in_place ? out : in, call.in_place ? me : 0, transfer.message(me, 0));
  for (int rank = 0; rank < call.comm.size; ++rank) call.receives(out, rank, transfer.message(rank, 0));

  if (form == Form::regular) {
    ISSUE(call, Allgather, Iallgather, in.address(), in.count(), in.type(), out.address(), out.count(), out.type());
  } else {
    ISSUE(call, Allgatherv, Iallgatherv, in.address(), in.count(), in.type(), out.address(), out.counts(),
          out.displacements(), out.type());
  }
}

void alltoall(Operation& call, Form form) {
  if (form == Form::typed) {
    const bool is_lone = call.comm.size == 1;
    call.may_be_forwarded |= is_lone;
    if (is_lone && call.is_blocking() && call.must_avoid(Fault::lone_alltoallw)) form = Form::varying;
    call.keeps_handles = call.comm.has_topology() && call.must_avoid(Fault::types_of_w_form_freed);
  }
  if (form != Form::regular && !call.is_blocking() && call.must_avoid(Fault::deferred_v_form_in_place)) {
    call.in_place = false;
  }
  if (form != Form::regular && call.must_avoid(Fault::v_form_in_place)) call.in_place = false;
  if (call.comm.size == 1 && must_avoid(Fault::lone_alltoall_in_place)) call.in_place = false;
  Transfer transfer(call, form);
  const int me = call.comm.rank;
  const auto size_to = [&](int rank) { return transfer.records(me, rank); };
  const auto size_from = [&](int rank) { return transfer.records(rank, me); };
  Buffer& in = call.keep(call.in_place ? Buffer::in_place() : transfer.block_for_each_rank(size_to));
  Buffer& out = call.keep(transfer.block_for_each_rank(size_from));
  for (int rank = 0; rank < call.comm.size; ++rank) {
    call.sends(call.in_place ? out : in, rank, transfer.message(me, rank));
    call.receives(out, rank, transfer.message(rank, me));
  }

  if (form == Form::regular) {
    ISSUE(call, Alltoall, Ialltoall, in.address(), in.count(), in.type(), out.address(), out.count(), out.type());
  } else if (form == Form::varying) {
    ISSUE(call, Alltoallv, Ialltoallv, in.address(), in.counts(), in.displacements(), in.type(), out.address(),
          out.counts(), out.displacements(), out.type());
  } else {
    ISSUE(call, Alltoallw, Ialltoallw, in.address(), in.counts(), in.displacements(), in.types(), out.address(),
          out.counts(), out.displacements(), out.types());
  }
}

}  // namespace differential
