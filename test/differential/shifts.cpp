// A step in which each rank sends one message some ranks on, by the calls that block, with any datatypes.
#include <array>

#include "test/differential/collectives.hpp"
#include "test/differential/steps.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"
#include "test/differential/transfer.hpp"

namespace differential {
namespace {

constexpr int shift_tag = 77;

bool may_be_forwarded(const Communicator& comm) { return comm.size == 1 || world_spans_nodes; }

class Shift {
 public:
  explicit Shift(Operation& call)
      : call_(call),
        is_line_(call.shared.one_in(3)),
        to_(rank_at(call.root)),
        from_(rank_at(-call.root)),
        transfer_(call, call.in_place ? Form::regular : Form::varying),
        source_(from_ != MPI_PROC_NULL && call.own.one_in(3) ? MPI_ANY_SOURCE : from_),
        tag_(call.own.one_in(3) ? MPI_ANY_TAG : shift_tag) {
    const int me = call.comm.rank;
    const int target = to_ != MPI_PROC_NULL ? to_ : me;
    const int origin = from_ != MPI_PROC_NULL ? from_ : me;
    in_ = &call.keep(transfer_.one_block(transfer_.records(me, target)));
    out_ = call.in_place ? in_ : &call.keep(transfer_.one_block(transfer_.records(origin, me)));
    call.sends(*in_, 0, transfer_.message(me, target));
    if (from_ != MPI_PROC_NULL) call.receives(*out_, 0, transfer_.message(origin, me));
    bytes_ = from_ != MPI_PROC_NULL ? transfer_.message(origin, me).size : 0;
    call.note(text(" to ", to_, " and from ", source_, " with tag ", tag_));
  }

  void run() {
    static constexpr std::array ways{&Shift::at_once, &Shift::after_posting, &Shift::after_probing, &Shift::ready};
    (this->*(call_.in_place ? &Shift::at_once : call_.shared.pick(ways)))();
    call_.finish();
    if (from_ != MPI_PROC_NULL || !must_avoid(Fault::status_of_null_receive, may_be_forwarded(call_.comm)))
      expect_status();
    MPI_Barrier(comm_);  // so that no wildcard meets a later step's message
  }

 private:
  int rank_at(int distance) const {
    const int rank = call_.comm.rank + distance;
    const int size = call_.comm.size;
    return is_line_ && (rank < 0 || rank >= size) ? MPI_PROC_NULL : (rank + size) % size;
  }

  void at_once() {
    const Buffer& in = *in_;
    const Buffer& out = *out_;
    call_.announce(call_.in_place ? "MPI_Sendrecv_replace" : "MPI_Sendrecv");
#if MPI_VERSION >= 4
    if (call_.has_large_counts && !call_.in_place) {
      MPI_Sendrecv_c(in.address(), in.count(), in.type(), to_, shift_tag, out.address(), out.count(), out.type(),
                     source_, tag_, comm_, &status_);
      return;
    }
#endif
    call_.in_place
        ? MPI_Sendrecv_replace(in.address(), in.count(), in.type(), to_, shift_tag, source_, tag_, comm_, &status_)
        : MPI_Sendrecv(in.address(), in.count(), in.type(), to_, shift_tag, out.address(), out.count(), out.type(),
                       source_, tag_, comm_, &status_);
  }

  void post() { MPI_Irecv(out_->address(), out_->count(), out_->type(), source_, tag_, comm_, &call_.request); }
  void send_by(decltype(&MPI_Send) send) const {
    send(in_->address(), in_->count(), in_->type(), to_, shift_tag, comm_);
  }

  void after_posting() {
    const bool is_synchronous = call_.own.one_in(2);
    call_.announce(is_synchronous ? "MPI_Irecv and MPI_Ssend" : "MPI_Irecv and MPI_Send");
    post();
    send_by(is_synchronous ? MPI_Ssend : MPI_Send);
    MPI_Wait(&call_.request, &status_);
  }

  void ready() {
    call_.announce("MPI_Irecv, MPI_Barrier and MPI_Rsend");
    post();
    MPI_Barrier(comm_);
    send_by(MPI_Rsend);
    MPI_Wait(&call_.request, &status_);
  }

  void after_probing() {
    const bool matches = call_.own.one_in(2);
    const bool is_buffered = !may_be_forwarded(call_.comm) || !must_avoid(Fault::packing_by_handle, true);
    call_.announce(std::string{is_buffered ? "MPI_Bsend" : "MPI_Isend"} +
                   (matches ? " and MPI_Mprobe" : " and MPI_Probe"));
    int room = 0;
    MPI_Pack_size(in_->count(), in_->type(), comm_, &room);
    std::vector<char> attached(static_cast<std::size_t>(room += MPI_BSEND_OVERHEAD));
    MPI_Buffer_attach(attached.data(), room);
    MPI_Request sent = MPI_REQUEST_NULL;
    is_buffered ? MPI_Bsend(in_->address(), in_->count(), in_->type(), to_, shift_tag, comm_)
                : MPI_Isend(in_->address(), in_->count(), in_->type(), to_, shift_tag, comm_, &sent);
    MPI_Message message = MPI_MESSAGE_NULL;
    matches ? MPI_Mprobe(source_, tag_, comm_, &message, &status_) : MPI_Probe(source_, tag_, comm_, &status_);
    expect_status();
    matches ? MPI_Mrecv(out_->address(), out_->count(), out_->type(), &message, &status_)
            : MPI_Recv(out_->address(), out_->count(), out_->type(), source_, tag_, comm_, &status_);
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    void* detached = nullptr;
    MPI_Buffer_detach(static_cast<void*>(&detached), &room);
  }

  void expect_status() const {
    int bytes = 0;
    MPI_Get_count(&status_, MPI_BYTE, &bytes);
    if (status_.MPI_SOURCE == from_ && status_.MPI_TAG == (from_ != MPI_PROC_NULL ? shift_tag : MPI_ANY_TAG) &&
        bytes == bytes_) {
      return;
    }
    trace::fail(text("the status says ", bytes, " bytes from ", status_.MPI_SOURCE, " with tag ", status_.MPI_TAG));
  }

  Operation& call_;
  MPI_Comm comm_ = call_.comm.handle;
  bool is_line_;
  int to_, from_;
  Transfer transfer_;
  int source_, tag_;
  Buffer *in_ = nullptr, *out_ = nullptr;
  int bytes_ = 0;
  MPI_Status status_{};
};

}  // namespace

void shift_by_blocking_calls(Program& program) {
  const Communicator comm = program.any_communicator();
  Random random = program.random.fork();
  if (!comm.is_member() || (comm.size == 1 && must_avoid(Fault::lone_any_tag))) return;
  const int limit = random_size_limit(random);
  Operation call(comm, Mode::blocking, random.fork(), limit);
  call.is_message = call.may_be_forwarded = true;
  if (must_avoid(Fault::packing_by_handle, may_be_forwarded(comm))) call.in_place = false;
  Shift{call}.run();
}

}  // namespace differential
