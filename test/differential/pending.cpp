// Steps that leave an operation of MPI's pending while they call collectives.
#include <array>

#include "test/differential/attributes.hpp"
#include "test/differential/collectives.hpp"
#include "test/differential/lifetimes.hpp"
#include "test/differential/mpi_faults.hpp"
#include "test/differential/steps.hpp"
#include "test/differential/transfer.hpp"

namespace differential {
namespace {

// Each rank sends to the one `root` places on. The send, the receive or both start before `meanwhile` runs. Receives
// take any source and tag, so they would catch a message that a collective sent on the same communicator.
template <class Meanwhile>
void pass_round(Call& call, Meanwhile meanwhile) {
  const Communicator& comm = call.comm;
  const int to = (comm.rank + call.root) % comm.size;
  const int from = (comm.rank + comm.size - call.root) % comm.size;
  call.may_be_forwarded = true;
  Transfer transfer(call, Form::varying);
  Buffer in = transfer.one_block(transfer.records(comm.rank, to));
  Buffer out = transfer.one_block(transfer.records(from, comm.rank));
  in.fill(0, transfer.message(comm.rank, to).in_round(0));

  const int tag = call.shared.below(3);
  const int wanted_tag = comm.size == 1 && must_avoid(Fault::lone_any_tag) ? tag : MPI_ANY_TAG;
  const bool sends_at_once = call.shared.one_in(3);
  std::array<MPI_Request, 2> requests{};
  const auto send = [&] {
    trace::add(
        text(sends_at_once ? "MPI_Issend and MPI_Wait to " : "MPI_Isend to ", to, " on ", comm.name, "; ", in.name()));
    (sends_at_once ? MPI_Issend : MPI_Isend)(in.address(), in.count(), in.type(), to, tag, comm.handle, &requests[0]);
  };
  const auto receive = [&] {
    trace::add(text("MPI_Irecv from any source on ", comm.name, "; ", out.name()));
    MPI_Irecv(out.address(), out.count(), out.type(), MPI_ANY_SOURCE, wanted_tag, comm.handle, &requests[1]);
  };
  const bool sends_first = sends_at_once || call.own.one_in(2);
  const bool receives_first = sends_at_once || !sends_first || call.own.one_in(2);
  if (sends_first) send();
  if (receives_first) receive();
  if (sends_at_once) MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  if (call.shared.one_in(3)) block_in_mpi(comm);
  meanwhile();
  if (!sends_first) send();
  if (!receives_first) receive();

  // The barrier keeps a later step's messages from these receives.
  trace::add(text("MPI_Waitall, and MPI_Barrier on ", comm.name));
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Barrier(comm.handle);
  out.expect(0, transfer.message(from, comm.rank).in_round(0));
}

void start_idup(const Communicator& parent, MPI_Comm* copy, MPI_Request* request) {
  trace::add(text("MPI_Comm_idup of ", parent.name));
  copying = Copying::local;
  MPI_Comm_idup(parent.handle, copy, request);
  copying = Copying::collective;
}

void few_or_many_collectives(const Communicator& comm, Random random, int odds_of_many) {
  const auto collectives = random.one_in(odds_of_many) ? many_collectives : few_collectives;
  collectives(comm, random);
}

}  // namespace

void block_in_mpi(const Communicator& comm) {
  if (comm.size == 1) return;
  trace::add(text("PMPI_Barrier on ", comm.name));
  PMPI_Barrier(comm.handle);
}

void collectives_across_messages(Program& program) {
  const Communicator comm = program.any_communicator();
  const Communicator other = program.random.one_in(2) ? comm : program.any_communicator();
  const auto meanwhile = [&other, random = program.random.fork()] { few_or_many_collectives(other, random, 6); };
  Random random = program.random.fork();
  if (!comm.is_member()) return meanwhile();
  const int limit = random_size_limit(random);
  Call call(comm, Mode::nonblocking, random, limit);
  pass_round(call, meanwhile);
}

void collectives_across_idup(Program& program) {
  Random random = program.random.fork();
  const Communicator parent = program.any_communicator();
  Communicator other = random.one_in(3) ? parent : random.pick(program.communicators);
  const bool is_same = other.name == parent.name;
  other.allows_only_blocking = is_same && must_avoid(Fault::collective_beside_idup, world_spans_nodes);
  other.allows_deferred_operators = !is_same || !must_avoid(Fault::collective_beside_idup, true);
  const bool is_staggered = random.one_in(2) && !is_same;
  const bool is_late = is_staggered && parent.rank != 0;

  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  if (parent.is_member() && !is_late) start_idup(parent, &copy, &request);
  few_or_many_collectives(other, random, 3);
  if (parent.is_member() && is_late) start_idup(parent, &copy, &request);
  trace::add("MPI_Wait for any MPI_Comm_idup");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  adopt(program, copy);
}

}  // namespace differential
