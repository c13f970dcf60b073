#include "bindings/pmpi/messages/message.hpp"

#include "bindings/pmpi/drop_in.hpp"
#include "rma/mpi/window.hpp"

namespace mullion::detail {
namespace {

// Before MPI-4 every count of a message fits an int.
#if MPI_VERSION >= 4
#define MULLION_WIDE(function) function##_c
using MessageCount = MPI_Count;
#else
#define MULLION_WIDE(function) function
using MessageCount = int;
#endif

}  // namespace

void ProgramMessage::prepare() {
  if (route_.distance == Distance::nobody) return;
  const bool is_far = route_.distance == Distance::far;
  bool is_packed = is_far && role_ == Role::replaced_send && router_.describe(call_.buffer, route_) && route_.bytes > 0;
  if (!is_far && !route_.is_dense) {
    FlatType type = flatten(call_.buffer.datatype);
    is_packed = type.is_opaque;
    if (!is_packed && !type.map.is_dense()) map_ = std::move(type.map);
  }
  if (route_.distance == Distance::near && !is_packed) return;

  auto rare = std::make_unique<Rare>();
  rare->is_packed = is_packed;
  if (is_packed) rare->packed.resize(route_.bytes);
  const bool is_used_later = route_.communicator != nullptr && (role_ == Role::receive || !is_far);
  if (is_used_later && combiner_of(call_.buffer.datatype) != MPI_COMBINER_NAMED) {
    rare->held_type = Datatype::holding(call_.buffer.datatype);
    call_.buffer.datatype = rare->held_type.get();
  }
  rare->is_wildcard = route_.distance == Distance::near_or_far;
  if (const auto lock = router_.transport.guard(); rare->is_wildcard) ++route_.communicator->wildcards;
  rare_ = std::move(rare);
}

void ProgramMessage::make_twin() {
  const Bypass bypass;
  const auto make = [&](auto function) {
    return function(displaced(call_.buffer.address, 0), static_cast<MessageCount>(call_.buffer.count),
                    call_.buffer.datatype, call_.peer, call_.tag, call_.communicator, &twin_);
  };
  check_mpi(role_ == Role::receive            ? make(MULLION_WIDE(PMPI_Recv_init))
            : role_ == Role::synchronous_send ? make(MULLION_WIDE(PMPI_Ssend_init))
            : role_ == Role::buffered_send    ? make(MULLION_WIDE(PMPI_Bsend_init))
                                              : make(MULLION_WIDE(PMPI_Send_init)),
            "making a persistent request");
}

void ProgramMessage::start_twin() noexcept {
  rare_->is_by_mpi = true;
  rare_->result = PMPI_Start(&twin_);
  rare_->request = rare_->result == MPI_SUCCESS ? twin_ : MPI_REQUEST_NULL;
}

std::span<std::byte> ProgramMessage::near_bytes() {
  return rare_ && rare_->is_packed ? rare_->packed : std::span{displaced(call_.buffer.address, 0), route_.bytes};
}

// The lock keeps the background thread from telling the receiver, meanwhile, that this rank has stopped.
void ProgramMessage::start_or_fall_back() {
  const auto lock = router_.transport.guard();
  if (listing_.receive != nullptr) unlist();
  if (route_.distance != Distance::far && router_.has_fallen_back(route_, call_.tag, direction_of(role_))) become_far();
  start_as_routed();
  if (is_held() || is_unmatched()) router_.fallback->add(listing_, *this);
}

// Until it is matched, another thread may hand it over.
bool ProgramMessage::test_listed() {
  {
    const auto lock = router_.transport.guard();
    if (!rare_ && !request_.test()) return false;
    if (!is_held() && !is_unmatched()) unlist();
    if (!rare_) return true;
  }
  if (!test_rare()) return false;
  if (listing_.receive != nullptr) unlist();
  return true;
}

void ProgramMessage::unlist() noexcept {
  const auto lock = router_.transport.guard();
  router_.fallback->remove(listing_);
}

// The program may have freed the datatype of a request, so MPI gets one that is made from the map.
void ProgramMessage::become_far() {
  if (!rare_) {
    auto rare = std::make_unique<Rare>();
    rare->is_packed = role_ == Role::replaced_send && route_.bytes > 0;
    if (rare->is_packed) {
      rare->packed.resize(route_.bytes);
    } else if (!map_ && route_.bytes <= most_bytes_in_a_call) {
      call_.buffer = {call_.buffer.address, static_cast<MPI_Count>(route_.bytes), MPI_BYTE};
    } else if (twin_ == MPI_REQUEST_NULL) {
      rare->held_type = Datatype::of_bytes_in(map_.value_or(TypeMap{route_.bytes}), route_.bytes);
      call_.buffer = {call_.buffer.address, 1, rare->held_type.get()};
    }
    rare_ = std::move(rare);
  }
  route_.distance = Distance::far;
}

void ProgramMessage::hand_over() {
  if ((route_.distance == Distance::far && is_held()) || is_unmatched()) {
    become_far();
    receive_by_mpi(nullptr);
  }
  if (rare_) router_.held.remove(rare_->held);
}

void ProgramMessage::start_rare() {
  rare_->is_by_mpi = rare_->is_unpacked = false;
  if (rare_->is_packed && role_ != Role::receive)
    router_.packer.copy(Packer::Direction::pack, call_.buffer, rare_->packed);
  if (route_.distance == Distance::near) return start_near(near_bytes());
  if (role_ != Role::receive) return send_by_mpi();

  const auto lock = router_.transport.guard();
  if (route_.distance == Distance::far && !router_.held.any_on(call_.communicator)) return receive_by_mpi(nullptr);
  if (route_.distance == Distance::near_or_far) start_near(near_bytes());
  if (route_.distance == Distance::near_or_far && !is_unmatched()) return;
  rare_->held = {this, call_.communicator, call_.peer, call_.tag};
  router_.held.add(rare_->held);
}

void ProgramMessage::resume(TransportRequest claimed) {
  request_ = std::move(claimed);
  router_.transport.resume(request_, {.bytes = near_bytes(), .map = map_ ? &*map_ : nullptr});
}

void ProgramMessage::send_by_mpi() {
  const Bypass bypass;
  if (twin_ != MPI_REQUEST_NULL) return start_twin();
  const auto send = role_ == Role::synchronous_send ? MULLION_WIDE(PMPI_Issend)
                    : role_ == Role::buffered_send  ? MULLION_WIDE(PMPI_Ibsend)
                                                    : MULLION_WIDE(PMPI_Isend);
  auto [address, count, datatype] =
      rare_->is_packed ? MpiBuffer{rare_->packed.data(), std::ssize(rare_->packed), MPI_PACKED} : call_.buffer;
  rare_->is_by_mpi = true;
  rare_->result = send(address, static_cast<MessageCount>(count), datatype, call_.peer, call_.tag, call_.communicator,
                       &rare_->request);
}

void ProgramMessage::receive_by_mpi(MPI_Message* probed) noexcept {
  const Bypass bypass;
  request_.cancel();
  if (probed == nullptr && twin_ != MPI_REQUEST_NULL) return start_twin();
  void* const address = displaced(call_.buffer.address, 0);
  const auto count = static_cast<MessageCount>(call_.buffer.count);
  rare_->is_by_mpi = true;
  rare_->result = probed != nullptr
                      ? MULLION_WIDE(PMPI_Imrecv)(address, count, call_.buffer.datatype, probed, &rare_->request)
                      : MULLION_WIDE(PMPI_Irecv)(address, count, call_.buffer.datatype, call_.peer, call_.tag,
                                                 call_.communicator, &rare_->request);
}

bool ProgramMessage::test_rare() {
  {
    const auto lock = router_.transport.guard();
    if (is_held() && route_.distance == Distance::near_or_far && request_.test()) router_.held.remove(rare_->held);
    if (is_held()) router_.held.advance();
    if (is_held()) return false;
    if (!rare_->is_by_mpi) return request_.test();
  }
  if (rare_->request == MPI_REQUEST_NULL) return true;
  int is_done = 0;
  rare_->result = PMPI_Test(rare_->request == twin_ ? &twin_ : &rare_->request, &is_done, &rare_->status);
  if (is_done != 0 || rare_->result != MPI_SUCCESS) rare_->request = MPI_REQUEST_NULL;
  if (rare_->request != MPI_REQUEST_NULL && router_.transport.is_scheduled()) router_.transport.advance();
  return rare_->request == MPI_REQUEST_NULL;
}

void ProgramMessage::wait_long() {
  router_.wait([this] { return test(); }, [this](std::chrono::nanoseconds waited) { watch(waited); });
}

// What MPI moves cannot be taken back after a timeout.
void ProgramMessage::watch(std::chrono::nanoseconds waited) const {
  if (const auto lock = router_.transport.guard(); route_.distance == Distance::far || (rare_ && rare_->is_by_mpi))
    return;
  router_.watch(waited, role_ == Role::receive ? "receive from" : "send to", *route_.communicator, call_.peer,
                call_.tag);
}

// Open MPI gives the count that was sent, and MPICH that which was received.
int ProgramMessage::conclude_truncated(MPI_Status* status) const {
  const auto [label, bytes] = request_.receipt();
  router_.describe(status, MessageRoute::source_in(label), MessageRoute::tag_in(label),
                   is_open_mpi() ? bytes : route_.bytes);
  return DropIn::refuse(route_.communicator->handle_for_errors(), MPI_ERR_TRUNCATE);
}

int ProgramMessage::conclude_rare(MPI_Status* status) {
  if (rare_ && rare_->is_by_mpi) return replace_all_but_error(status, rare_->status), rare_->result;
  if (is_cancelled_ || route_.distance == Distance::nobody) {
    router_.describe(status, is_cancelled_ ? MPI_ANY_SOURCE : MPI_PROC_NULL, MPI_ANY_TAG, 0);
    if (is_cancelled_ && status != nullptr) PMPI_Status_set_cancelled(status, 1);
    return MPI_SUCCESS;
  }
  if (role_ != Role::receive) return MPI_SUCCESS;
  if (rare_->is_packed && !std::exchange(rare_->is_unpacked, true))
    unpack(std::min(request_.receipt().bytes, route_.bytes));
  return conclude_near(status);
}

// A message may end within an element.
void ProgramMessage::unpack(std::size_t bytes) {
  const MpiBuffer& buffer = call_.buffer;
  const std::size_t element_bytes = route_.bytes / static_cast<std::size_t>(buffer.count);
  const auto whole = static_cast<MPI_Count>(bytes / element_bytes);
  const std::size_t rest = bytes % element_bytes;
  const std::span packed = std::span{rare_->packed}.first(bytes);
  if (whole > 0)
    router_.packer.copy(Packer::Direction::unpack, {buffer.address, whole, buffer.datatype},
                        packed.first(bytes - rest));
  if (rest == 0) return;
  const int result = router_.packer.on_own_communicator([&](MPI_Comm self) {
    return PMPI_Sendrecv(packed.last(rest).data(), static_cast<int>(rest), MPI_PACKED, 0, 0,
                         displaced(buffer.address, whole * extent_of(buffer.datatype)), 1, buffer.datatype, 0, 0, self,
                         MPI_STATUS_IGNORE);
  });
  check_mpi(result, "MPI_Sendrecv");
}

void ProgramMessage::cancel() {
  const auto lock = router_.transport.guard();
  if (rare_ && rare_->is_by_mpi) {
    if (rare_->request != MPI_REQUEST_NULL) PMPI_Cancel(&rare_->request);
    return;
  }
  is_cancelled_ |= route_.distance == Distance::far || request_.retract();
  if (rare_ && is_cancelled_) router_.held.remove(rare_->held);
}

bool ProgramMessage::detach() {
  if (listing_.receive != nullptr || rare_) return false;
  request_.detach();
  return true;
}

void ProgramMessage::end_rare() noexcept {
  {
    const auto lock = router_.transport.guard();
    router_.held.remove(rare_->held);
    request_.cancel();
    if (rare_->is_wildcard) --route_.communicator->wildcards;
  }
  if (rare_->request != MPI_REQUEST_NULL && rare_->request != twin_) PMPI_Request_free(&rare_->request);
}

}  // namespace mullion::detail
