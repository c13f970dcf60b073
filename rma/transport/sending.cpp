#include <algorithm>

#include "lib/kernels/kernels.hpp"
#include "rma/transport/transfer.hpp"

namespace mullion::detail {
namespace {

// MPI finishes a small send without the receiver. An occasional handshake keeps a rank that only sends from burying a
// slow peer. The number is a prime, so that it does not keep to one of several alternating tags.
constexpr std::uint64_t sends_per_handshake = 251;

}  // namespace

TransportRequest TaggedTransport::send(const Envelope& to, const Outgoing& message) {
  using PacketKind = PacketHeader::Kind;
  const auto& [bytes, mode, label, owner] = message;
  const auto lock = guard();
  Peer& peer = peer_at(to.peer);
  PacketHeader header{to.context_id, label, static_cast<std::uint32_t>(bytes.size()), 0, to.tag};
  if (to.peer == rank_) {
    deliver(rank_, {header, bytes});
    return {};
  }

  RingWriter* const ring = to.tag == Tag::bootstrap ? nullptr : writer_to(to.peer);
  const bool is_borrowed = mode > SendMode::synchronous && (ring != nullptr || mode != SendMode::revocable);
  if (mode == SendMode::direct ? !bytes.empty() : ring == nullptr && bytes.size() > MpiLink::most_enclosed) {
    header.kind = PacketKind::detached;
  } else if (ring != nullptr && is_borrowed && ring->is_backlogged()) {
    header.kind = PacketKind::request_to_send;
  }
  if (header.kind != PacketKind::eager) header.serial = free_serial(to.peer);

  // Most messages go into the ring at once, and need no state.
  std::size_t done = 0;
  while (ring != nullptr && peer.queued.empty() && header.kind <= PacketKind::fragment) {
    const std::optional<std::size_t> taken = ring->write({header, bytes.subspan(done)});
    if (!taken) break;
    if ((done += *taken) == bytes.size()) return {};
    header.kind = PacketKind::fragment;
  }

  auto transfer = std::make_shared<Transfer>();
  transfer->peer = to.peer;
  transfer->header = header;
  transfer->is_send = true;
  transfer->mode = is_borrowed ? mode : std::min(mode, SendMode::synchronous);
  transfer->bytes = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  transfer->done = done;
  transfer->owner = owner;
  if (mode == SendMode::revocable && !is_borrowed) transfer->mode = SendMode::buffered;
  if (!is_borrowed && (ring != nullptr || header.kind == PacketKind::detached)) {
    transfer->copy.assign(bytes.begin(), bytes.end());
    transfer->bytes = transfer->copy;
  }
  if (header.kind == PacketKind::detached) {
    hold_for_mpi(transfer);
    transfer->body = mpi_.send_body(to.peer, header.serial, transfer->bytes);
  }
  if (ring == nullptr) {
    send_by_mpi(transfer);
  } else {
    transfer->stage = Transfer::Stage::moving;
    peer.queued.push_back(transfer);
    if (!flush(peer) || !peer.uncleared.empty()) schedule();
  }
  return {*this, std::move(transfer)};
}

RingWriter* TaggedTransport::writer_to(int rank) {
  Peer& peer = peer_at(rank);
  if (peer.has_tried_ring) [[likely]] {
    return peer.writer.get();
  }
  if (const auto inbox = inboxes_.find(rank); inbox != inboxes_.end()) {
    peer.writer = RingWriter::open(inbox->second, machine_ranks_.size(), peer_at(rank_).place.value_or(0));
  }
  peer.has_tried_ring = true;
  return peer.writer.get();
}

std::uint16_t TaggedTransport::free_serial(int rank) {
  Peer& peer = peer_at(rank);
  const auto has_it = [&](const Shared& other) {
    return other->is_send && other->peer == rank && other->header.serial == peer.last_serial;
  };
  for (int tries = 0; tries < MpiLink::serials; ++tries) {
    peer.last_serial = static_cast<std::uint16_t>((peer.last_serial + 1) % MpiLink::serials);
    if (std::ranges::none_of(in_mpi_, has_it) && std::ranges::none_of(peer.uncleared, has_it)) return peer.last_serial;
  }
  throw lack_of_memory(rank_);
}

void TaggedTransport::send_by_mpi(const Shared& transfer) {
  const PacketHeader& header = transfer->header;
  const std::span payload = transfer->bytes.first(header.kind == PacketHeader::Kind::eager ? header.bytes : 0);
  std::vector<std::byte>& wire = transfer->wire;
  wire.reserve(sizeof header + payload.size());
  wire.assign(bytes_in(header).begin(), bytes_in(header).end());
  wire.insert(wire.end(), payload.begin(), payload.end());

  const bool is_due =
      transfer->mode > SendMode::synchronous && ++peer_at(transfer->peer).sends % sends_per_handshake == 0;
  if (header.kind != PacketHeader::Kind::detached) hold_for_mpi(transfer);
  transfer->packet =
      mpi_.send_packet(transfer->peer, header.tag, wire, is_due || transfer->mode == SendMode::synchronous);
  transfer->stage = Transfer::Stage::moved;
}

// It goes ahead of the queue, or two ranks with long sends would take turns.
void TaggedTransport::send_clearance(const Transfer& receive) {
  auto answer = std::make_shared<Transfer>();
  answer->peer = receive.peer;
  answer->header = receive.header;
  answer->header.kind = PacketHeader::Kind::clear_to_send;
  if (writer_to(receive.peer) == nullptr) return send_by_mpi(answer);
  Peer& peer = peer_at(receive.peer);
  peer.queued.push_front(std::move(answer));
  if (!flush(peer)) schedule();
}

// Writes the queued packets to the peer's ring. False if some have no room yet.
bool TaggedTransport::flush(Peer& peer) {
  using PacketKind = PacketHeader::Kind;
  while (!peer.queued.empty()) {
    Transfer& front = *peer.queued.front();
    const PacketKind kind = front.header.kind;
    const bool has_bytes = kind == PacketKind::eager || kind == PacketKind::fragment || kind == PacketKind::data;
    const std::span rest = has_bytes ? front.bytes.subspan(front.done) : std::span<std::byte>{};
    const std::optional<std::size_t> taken = peer.writer->write({front.header, rest});
    if (!taken) return false;
    front.done += *taken;
    if (*taken < rest.size()) {
      front.header.kind = PacketKind::fragment;
    } else if (kind == PacketKind::request_to_send) {
      peer.uncleared.splice(peer.uncleared.end(), peer.queued, peer.queued.begin());
    } else {
      front.stage = Transfer::Stage::moved;
      peer.queued.pop_front();
    }
  }
  return true;
}

// Called before MPI gets the transfer's buffer, which then outlives its request. Those whose requests were dropped
// are checked whenever the list would have to grow.
void TaggedTransport::hold_for_mpi(const Shared& transfer) {
  if (in_mpi_.size() == in_mpi_.capacity()) {
    std::erase_if(in_mpi_, [](const Shared& held) { return held->has_left_mpi(); });
    in_mpi_.reserve(2 * in_mpi_.size() + 4);
  }
  in_mpi_.push_back(transfer);
}

}  // namespace mullion::detail
