#include "rma/mpi/postbox.hpp"

#include <mutex>

#include "lib/immortal.hpp"
#include "lib/shape.hpp"

namespace mullion::detail {
namespace {

int tag_of(Address receiver, Topic topic) { return receiver.first_tag + static_cast<int>(topic); }

}  // namespace

Postbox::Postbox(MPI_Comm communicator)
    : carrier_(communicator),
      rank_(rank_in(communicator)),
      size_(ranks_in(communicator)),
      balance_(std::make_shared<MessageBalance>()) {}

Postbox::Postbox(const Postbox& carrier, int rank, std::vector<Address> addresses)
    : carrier_(carrier.carrier_),
      rank_(rank),
      size_(static_cast<int>(addresses.size())),
      addresses_(std::move(addresses)),
      balance_(carrier.balance_) {}

Address Postbox::address_of(int peer) const { return addresses_.empty() ? Address{peer, 0} : addresses_[at(peer)]; }

MpiRequest Postbox::send(int peer, Topic topic, std::span<const std::byte> bytes, Handshake handshake) const {
  const Address to = address_of(peer);
  const auto start = handshake == Handshake::none ? PMPI_Isend : PMPI_Issend;
  MpiRequest request;
  check_mpi(start(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to.rank, tag_of(to, topic), carrier_,
                  request.out()),
            "MPI_Isend");
  ++*balance_;
  return request;
}

MpiRequest Postbox::receive(int peer, Topic topic, std::span<std::byte> bytes) const {
  MpiRequest request{*balance_};
  check_mpi(PMPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, address_of(peer).rank,
                       tag_of(address_of(rank_), topic), carrier_, request.out()),
            "MPI_Irecv");
  --*balance_;
  return request;
}

// A probe that fails has lost nothing, and counts as one that found nothing.
bool Postbox::try_receive(Topic topic, std::span<std::byte> bytes) const {
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  const int status =
      PMPI_Improbe(MPI_ANY_SOURCE, tag_of(address_of(rank_), topic), carrier_, &found, &message, MPI_STATUS_IGNORE);
  if (status != MPI_SUCCESS || found == 0) return false;
  --*balance_;
  check_mpi(PMPI_Mrecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, &message, MPI_STATUS_IGNORE),
            "MPI_Mrecv");
  return true;
}

void Postbox::discard_arrivals() const {
  for (;;) {
    int found = 0;
    int bytes = 0;
    MPI_Status status;
    if (PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, carrier_, &found, &status) != MPI_SUCCESS || found == 0) return;
    PMPI_Get_count(&status, MPI_BYTE, &bytes);
    std::vector<std::byte> bin(static_cast<std::size_t>(bytes));
    PMPI_Recv(bin.data(), bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, carrier_, MPI_STATUS_IGNORE);
    --*balance_;
  }
}

Outbox::~Outbox() {
  try {
    if (pending_.empty() || !mpi_is_running() || empty()) return;
  } catch (...) {  // Then it is unknown how far they have got.
  }
  static Immortal<std::pair<std::mutex, std::list<Copy>>> unsent;
  const std::lock_guard lock{unsent.value.first};
  unsent.value.second.splice(unsent.value.second.end(), pending_);
}

void Outbox::send(const Postbox& postbox, int peer, Topic topic, std::span<const std::byte> head, Handshake handshake,
                  std::span<const std::byte> body) {
  Copy& copy = pending_.emplace_back(Copy{peer, {}, {}});
  copy.bytes.reserve(head.size() + body.size());
  for (const auto part : {head, body}) copy.bytes.insert(copy.bytes.end(), part.begin(), part.end());
  copy.request = postbox.send(peer, topic, copy.bytes, handshake);
}

void Outbox::send(const Postbox& postbox, int peer, Topic topic, std::shared_ptr<std::byte> copy, std::size_t bytes) {
  Copy& added = pending_.emplace_back(Copy{peer, {}, {}, std::move(copy)});
  added.request = postbox.send(peer, topic, {added.given.get(), bytes});
}

std::size_t Outbox::size() {
  while (!pending_.empty() && pending_.front().request.test()) pending_.pop_front();
  return pending_.size();
}

}  // namespace mullion::detail
