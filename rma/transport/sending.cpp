#include <algorithm>

#include "rma/mpi/progress.hpp"
#include "rma/transport/transport.hpp"

namespace mullion::detail {
namespace {

// MPI finishes a small send without the receiver. An occasional handshake keeps a rank that only sends from burying a
// slow peer. The number is a prime, so that it does not keep to one of several alternating tags.
constexpr std::uint64_t sends_per_handshake = 251;

// Programs rely on MPI's eager limit, which by default is no higher than this.
constexpr std::size_t always_eager = std::size_t{64} << 10U;

// The receiver of a longer message would need too much memory for it, if no receive is posted.
constexpr std::size_t most_eager = std::size_t{256} << 10U;

PacketKind first_packet_of(Tag tag, const Outgoing& message, RingWriter* ring) {
  const std::size_t size = message.bytes.size();
  if (message.mode == SendMode::direct ? size > 0 : ring == nullptr && size > MpiLink::most_enclosed)
    return PacketKind::detached;
  const bool may_wait = tag == Tag::program ? size > always_eager : message.mode > SendMode::synchronous;
  if (ring != nullptr && may_wait && ((tag == Tag::program && size > most_eager) || ring->is_backlogged()))
    return PacketKind::request_to_send;
  return message.mode == SendMode::matched ? PacketKind::eager_request : PacketKind::eager;
}

// A rank's message to itself is copied at once, or else straight to its receive.
PacketKind first_packet_to_self(Tag tag, const Outgoing& message) {
  const bool may_wait = tag == Tag::program && message.bytes.size() > most_eager;
  return may_wait || message.mode == SendMode::matched ? PacketKind::request_to_send : PacketKind::eager;
}

PacketHeader header_of(const Transfer& send) {
  return {send.envelope.context_id,
          send.kind == PacketKind::data ? send.number : send.label,
          static_cast<std::uint32_t>(send.size),
          send.serial,
          send.envelope.tag,
          send.kind};
}

}  // namespace

// Most messages go into the ring at once, and need no state.
[[gnu::flatten]] TransportRequest TaggedTransport::send(const Envelope& to, const Outgoing& message) {
  const std::size_t size = message.bytes.size();
  const auto lock = guard();
  Peer& peer = peer_at(to.peer);
  RingWriter* const ring = to.tag == Tag::bootstrap ? nullptr : writer_to(peer);
  const PacketKind kind =
      to.peer == rank_ ? first_packet_to_self(to.tag, message) : first_packet_of(to.tag, message, ring);
  PacketHeader header{to.context_id, message.label, static_cast<std::uint32_t>(size), 0, to.tag, kind};
  if (to.peer == rank_ && kind == PacketKind::eager && message.map == nullptr)
    return deliver(peer, {header, message.bytes}), TransportRequest{};

  std::size_t done = 0;
  while (ring != nullptr && peer.queued.empty() && kind == PacketKind::eager) {
    const std::size_t taken = ring->write(header, {message.bytes.data(), message.map, done, size - done});
    if (taken == RingWriter::no_room) break;
    if ((done += taken) == size) return {};
    header.kind = PacketKind::fragment;
  }
  return send_with_state(peer, to, message, header.kind, done);
}

// It is not on its way yet, so only its request holds it.
TransportRequest TaggedTransport::make_send(const Envelope& to) {
  Transfer& send = make_transfer(to);
  send.is_send = true;
  send.stage = Transfer::Stage::dropped;
  send.holders = 0;
  return {*this, send};
}

[[gnu::noinline]] TransportRequest TaggedTransport::send_with_state(Peer& peer, const Envelope& to,
                                                                    const Outgoing& message, PacketKind kind,
                                                                    std::size_t done) {
  const bool is_to_self = to.peer == rank_;
  const bool goes_by_mpi = !is_to_self && (to.tag == Tag::bootstrap || !peer.writer);
  TransportRequest request = make_send(to);
  Transfer& send = *request.transfer_;
  send.kind = kind;
  send.label = message.label;
  send.size = message.bytes.size();
  send.mode = goes_by_mpi && message.mode == SendMode::revocable ? SendMode::buffered : message.mode;
  send.data = const_cast<std::byte*>(message.bytes.data());
  if (message.map != nullptr) send.map = *message.map;
  const bool needs_copy = send.mode <= SendMode::synchronous && (!goes_by_mpi || kind == PacketKind::detached);
  if (needs_copy || (is_to_self && kind == PacketKind::eager)) buffer(send);
  send.done = done;

  if (kind == PacketKind::detached) {
    send.serial = free_serial(peer);
    hold_for_mpi(send).owner = message.owner;
    send.in_mpi->body = mpi_.send_body(to.peer, send.serial, {send.data, send.size});
  }
  if (goes_by_mpi) return send_by_mpi(send), std::move(request);
  if (is_to_self && kind == PacketKind::eager)
    return deliver(peer, {header_of(send), {send.data, send.size}}), TransportRequest{};

  ++send.holders;
  if (is_to_self) {
    send.stage = Transfer::Stage::uncleared;
    send.number = peer.handshakes_heard + 1;
    peer.uncleared.push_back(send);
    deliver(peer, {header_of(send), bytes_in(Announcement{send.size})});
    return request;
  }
  send.stage = Transfer::Stage::queued;
  peer.queued.push_back(send);
  if (!flush(peer) || !peer.uncleared.empty()) keep_advancing();
  return request;
}

[[gnu::noinline]] RingWriter* TaggedTransport::open_writer(Peer& peer) {
  if (const auto inbox = inboxes_.find(peer.rank); inbox != inboxes_.end()) {
    peer.writer = RingWriter::open(inbox->second, machine_ranks_.size(), peer_at(rank_).place.value_or(0));
  }
  peer.has_tried_ring = true;
  return peer.writer.get();
}

std::uint16_t TaggedTransport::free_serial(Peer& peer) {
  const auto has_it = [&](const Transfer* other) {
    return other->is_send && other->envelope.peer == peer.rank && other->serial == peer.last_serial;
  };
  for (int tries = 0; tries < MpiLink::serials; ++tries) {
    peer.last_serial = static_cast<std::uint16_t>((peer.last_serial + 1) % MpiLink::serials);
    if (std::ranges::none_of(in_mpi_, has_it)) return peer.last_serial;
  }
  throw lack_of_memory(rank_);
}

void TaggedTransport::send_by_mpi(Transfer& transfer) {
  const PacketHeader header = header_of(transfer);
  const std::span payload{transfer.data, transfer.kind == PacketKind::eager ? transfer.size : 0};
  Transfer::InMpi& in_mpi = hold_for_mpi(transfer);
  in_mpi.wire.reserve(sizeof header + payload.size());
  in_mpi.wire.assign(bytes_in(header).begin(), bytes_in(header).end());
  in_mpi.wire.insert(in_mpi.wire.end(), payload.begin(), payload.end());

  const int peer = transfer.envelope.peer;
  const bool is_due = transfer.mode > SendMode::synchronous && ++peer_at(peer).sends % sends_per_handshake == 0;
  in_mpi.packet = mpi_.send_packet(peer, header.tag, in_mpi.wire, is_due || transfer.mode == SendMode::synchronous);
  transfer.stage = Transfer::Stage::moved;
}

// A packet without bytes or a request, for the caller to queue.
Transfer& TaggedTransport::make_note(const Envelope& to, PacketKind kind) {
  Transfer& note = make_transfer(to);
  note.is_send = true;
  note.kind = kind;
  note.stage = Transfer::Stage::queued;
  return note;
}

// It goes ahead of the queue, or two ranks with long sends would take turns.
void TaggedTransport::send_clearance(Peer& peer, const Envelope& message, std::uint64_t handshake, bool has_read) {
  const Envelope to{message.context_id, peer.rank, message.tag};
  const PacketHeader header{
      .label = handshake, .bytes = has_read ? 1U : 0U, .tag = to.tag, .kind = PacketKind::clear_to_send};
  RingWriter* const ring = writer_to(peer);
  if (ring != nullptr && ring->write(header, {}) != RingWriter::no_room) return;
  if (ring == nullptr) return send_with_state(peer, to, {.bytes = {}, .label = header.label}, header.kind, 0).detach();
  Transfer& answer = make_note(to, header.kind);
  answer.label = header.label;
  peer.queued.push_front(answer);
  keep_advancing();
}

// An eager message may be matched before all of it has been written. A send that is not found was cancelled.
[[gnu::noinline]] void TaggedTransport::hear_clearance(Peer& peer, const PacketHeader& header) {
  const auto is_it = [&](const Transfer& send) { return send.number == header.label; };
  if (Transfer* const send = peer.uncleared.find(is_it); send == nullptr) {
    if (Transfer* const unwritten = peer.queued.find(is_it)) unwritten->mode = SendMode::standard;
  } else if (peer.uncleared.erase(*send).kind != PacketKind::request_to_send) {
    finish(*send);
  } else {
    if (header.bytes != 0 && !send->copy) send->done = send->size;
    send->kind = PacketKind::data;
    send->mode = send->mode == SendMode::matched ? SendMode::standard : send->mode;
    send->stage = Transfer::Stage::queued;
    peer.queued.push_back(*send);
  }
}

Announcement TaggedTransport::announcement_of(const Transfer& send) const {
  const bool may_lend = lendable_ != nullptr && send.envelope.tag == Tag::program && !send.map;
  const std::optional<HeapAddress> address = may_lend ? lendable_->locate({send.data, send.size}) : std::nullopt;
  return {send.size, address ? address->offset : Announcement::nowhere};
}

// Writes the queued packets to the peer's ring. False if some have no room yet.
[[gnu::noinline]] bool TaggedTransport::flush(Peer& peer) {
  while (Transfer* const front = peer.queued.front()) {
    const PacketKind kind = front->kind;
    const Announcement announcement = kind == PacketKind::request_to_send ? announcement_of(*front) : Announcement{};
    const PackedRange source = kind <= PacketKind::data ? front->rest()
                               : kind == PacketKind::request_to_send
                                   ? PackedRange{bytes_in(announcement).data(), nullptr, 0, sizeof announcement}
                                   : PackedRange{};
    const std::size_t taken = peer.writer->write(header_of(*front), source);
    if (taken == RingWriter::no_room) return ++peer.looks_without_room, false;
    peer.looks_without_room = 0;
    note_progress();
    if (kind == PacketKind::eager_request || kind == PacketKind::request_to_send)
      front->number = ++peer.handshakes_asked;
    if (kind <= PacketKind::data) front->done += taken;
    if (taken < source.bytes) {
      front->kind = PacketKind::fragment;
    } else if (kind == PacketKind::request_to_send || front->mode == SendMode::matched) {
      front->stage = Transfer::Stage::uncleared;
      peer.uncleared.push_back(peer.queued.erase(*front));
    } else {
      finish(peer.queued.erase(*front));
    }
  }
  return true;
}

// Gives a send a copy of its bytes, and so frees its buffer.
[[gnu::noinline]] void TaggedTransport::buffer(Transfer& send) {
  if (send.copy) return;
  auto copy = std::make_unique_for_overwrite<std::byte[]>(send.size);  // NOLINT(*-c-arrays)
  const std::span rest{copy.get() + send.done, send.size - send.done};
  send.map ? send.map->pack(send.data, send.done, rest) : copy_bytes(rest.data(), send.data + send.done, rest.size());
  send.copy = std::move(copy);
  send.data = send.copy.get();
  send.map.reset();
}

// A program's small send must end if its receiver is blocked in some call of MPI's, where it empties no ring. But it
// must not fill the heap while the receiver computes. Only MPI can tell the two apart. So for each few KiB that are
// buffered, an empty message goes by MPI, which soon stops finishing those if the receiver stays outside it.
[[gnu::noinline]] bool TaggedTransport::may_buffer(Peer& peer, const Transfer& send) {
  constexpr std::uint64_t looks_before_buffering = 2000;
  constexpr std::int64_t bytes_per_message = 4096;
  if (peer.looks_without_room < looks_before_buffering || send.envelope.tag != Tag::program ||
      send.mode != SendMode::standard || send.size > always_eager || is_barred_from_mpi()) {
    return false;
  }
  for (; peer.unpaced_bytes > 0; peer.unpaced_bytes -= bytes_per_message) {
    if (!peer.pacing.test()) return false;
    TransportRequest pacing = make_send({0, peer.rank, Tag::pacing});
    send_by_mpi(*pacing.transfer_);
    peer.pacing = std::move(pacing);
  }
  peer.unpaced_bytes += static_cast<std::int64_t>(send.size + sizeof send);
  return send.stage == Transfer::Stage::queued;
}

// Called before MPI gets the transfer's buffer, which then outlives its request. Those whose requests were dropped
// are checked whenever the list would have to grow.
Transfer::InMpi& TaggedTransport::hold_for_mpi(Transfer& transfer) {
  if (!transfer.in_mpi) transfer.in_mpi = std::make_unique<Transfer::InMpi>();
  if (transfer.in_mpi->is_listed) return *transfer.in_mpi;
  if (in_mpi_.size() == in_mpi_.capacity()) {
    sweep_those_in_mpi();
    in_mpi_.reserve(2 * in_mpi_.size() + 4);
  }
  in_mpi_.push_back(&transfer);
  ++transfer.holders;
  transfer.in_mpi->is_listed = true;
  return *transfer.in_mpi;
}

void TaggedTransport::sweep_those_in_mpi() noexcept {
  std::erase_if(in_mpi_, [this](Transfer* held) {
    if (!held->has_left_mpi()) return false;
    held->in_mpi->is_listed = false;
    return release(*held), true;
  });
}

}  // namespace mullion::detail
