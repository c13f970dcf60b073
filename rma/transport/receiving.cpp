#include <algorithm>
#include <climits>
#include <cstring>

#include "rma/mpi/progress.hpp"
#include "rma/transport/transport.hpp"

namespace mullion::detail {
namespace {

// What an unexpected message takes of the heap.
std::int64_t footprint_of(const Transfer& message) {
  if (message.envelope.tag == Tag::bootstrap) return 0;  // It came by no ring.
  return static_cast<std::int64_t>(sizeof message + (message.kind <= PacketKind::eager_request ? message.size : 0));
}

void aim(Transfer& receive, const Incoming& into) {
  receive.data = into.bytes.data();
  receive.room = into.bytes.size();
  receive.pattern = into.pattern;
  receive.needs_label = into.needs_label;
  if (into.map != nullptr) receive.map = *into.map;
}

// Once a receive has its message: leaves no room for one that must not be written.
void check_fit(Transfer& receive) {
  const bool is_too_long = receive.size > receive.room && receive.envelope.tag != Tag::program;
  if (is_too_long || (receive.needs_label && receive.label != receive.pattern.label)) receive.room = 0;
}

void write_to(const Transfer& receive, std::size_t position, std::span<const std::byte> bytes) {
  if (position >= receive.room) return;
  bytes = bytes.first(std::min(bytes.size(), receive.room - position));
  receive.map ? receive.map->unpack(receive.data, position, bytes)
              : copy_bytes(receive.data + position, bytes.data(), bytes.size());
}

}  // namespace

[[gnu::flatten]] TransportRequest TaggedTransport::receive(const Envelope& from, const Incoming& into) {
  const auto lock = guard();
  if (Transfer* const message = matcher_.message_for(from, into.pattern)) {
    TransportRequest request{*this, *message};
    accept(*message, into);
    return request;
  }
  if (from.peer != any_rank) peer_at(from.peer);
  Transfer& receive = make_transfer(from);
  aim(receive, into);
  matcher_.post(receive);
  if (from.tag == Tag::program) ++open_receives_;
  return {*this, receive};
}

std::optional<Receipt> TaggedTransport::probe(const Envelope& from, LabelPattern pattern) {
  const auto lock = guard();
  const Transfer* message = matcher_.message_for(from, pattern);
  if (message == nullptr) {
    poll_rings();
    message = matcher_.message_for(from, pattern);
  }
  return message != nullptr ? std::optional{Receipt{message->label, message->size}} : std::nullopt;
}

TransportRequest TaggedTransport::claim(const Envelope& from, LabelPattern pattern) {
  Transfer& message = *matcher_.message_for(from, pattern);
  matcher_.take(message);
  message.stage = Transfer::Stage::claimed;
  return {*this, message};
}

void TaggedTransport::resume(TransportRequest& claimed, const Incoming& into) {
  const auto lock = guard();
  accept(*claimed.transfer_, into);
}

std::vector<Receipt> TaggedTransport::unmatched_in(std::uint64_t context_id, std::size_t most) {
  const auto lock = guard();
  poll_rings();
  std::vector<Receipt> found;
  matcher_.message_in(context_id, [&](const Transfer& message) {
    if (message.envelope.tag == Tag::program) found.push_back({message.label, message.size});
    return found.size() == most;
  });
  return found;
}

bool TaggedTransport::try_receive(std::uint64_t context_id, Tag tag, std::span<std::byte> into) {
  const auto lock = guard();
  Transfer* found = nullptr;
  const auto has_one = [&] {
    found = matcher_.message_in(context_id, [tag](const Transfer& message) {
      return message.envelope.tag == tag && message.done == message.size;
    });
    return found != nullptr;
  };
  if (!has_one()) poll_rings();
  poll_mpi(any_rank, tag, has_one);
  if (!has_one()) return false;
  accept(*found, {into});
  return true;
}

void TaggedTransport::discard_arrivals(std::uint64_t context_id) {
  const auto lock = guard();
  poll_rings();
  for (Tag tag{}; tag != Tag::end; tag = tag + 1) poll_mpi(any_rank, tag, [] { return false; });
  discard(context_id, Tag::closing);
}

void TaggedTransport::close_context(std::uint64_t context_id) noexcept {
  const auto lock = guard();
  closed_[context_id % closed_.size()] = context_id;
  stops_.erase(stops_.lower_bound({context_id, 0}), stops_.upper_bound({context_id, INT_MAX}));
  try {
    discard(context_id, std::nullopt);
  } catch (...) {  // The rest stays until the transport is closed.
  }
}

void TaggedTransport::discard(std::uint64_t context_id, std::optional<Tag> spared) {
  const auto is_unwanted = [&](const Transfer& message) { return message.envelope.tag != spared; };
  while (Transfer* const message = matcher_.message_in(context_id, is_unwanted)) accept(*message, {});
}

// These take packets until `done()`, or until there are none. A sender could refill its rings for ever, so what they
// can hold is enough.
template <class Done>
void TaggedTransport::poll(Peer& peer, Done done) {
  for (std::size_t packets = 0; packets < 2 * RingWriter::most_packets && !done(); ++packets) {
    const std::optional<Packet> packet = peer.reader->peek();
    if (!packet) return;
    deliver(peer, *packet);
    peer.reader->release();
    note_progress();
  }
}

template <class Done>
[[gnu::noinline]] void TaggedTransport::poll_mpi(int rank, Tag tag, Done done) {
  while (!done()) {
    const MpiLink::Arrival* const arrival = rank == rank_ ? nullptr : mpi_.peek(rank, tag);
    if (arrival == nullptr) return;
    if (tag != Tag::pacing) deliver(peer_at(arrival->peer), arrival->packet());
    mpi_.release(*arrival);
  }
}

// Each call begins with another ring, so that a receive from any rank starves none.
template <class Done>
void TaggedTransport::poll_rings(Done done) {
  find_new_readers();
  for (std::size_t left = writing_peers_.size(); left > 0 && !done(); --left) {
    if (++next_turn_ >= writing_peers_.size()) next_turn_ = 0;
    Peer& peer = *writing_peers_[next_turn_];
    poll(peer, done);
    flush(peer);
  }
}

void TaggedTransport::poll_rings() {
  poll_rings([] { return false; });
}

// A look serves the transfer's own peer, and one other in turn.
void TaggedTransport::poll_for(Transfer& transfer) {
  const Envelope envelope = transfer.envelope;
  const auto is_done = [&] { return transfer.stage >= Transfer::Stage::moved; };
  if (envelope.tag == Tag::program) is_tested_by_program_ = true;
  if (envelope.peer == any_rank) return poll_rings(is_done);

  Peer& peer = *peers_[at(envelope.peer)];
  if (!peer.queued.empty()) flush(peer);
  if (!peer.reader) find_new_readers();
  if (peer.reader && envelope.tag != Tag::bootstrap) {
    poll(peer, is_done);
    if (!peer.queued.empty()) flush(peer);
  } else if (envelope.tag != Tag::program) {
    poll_mpi(envelope.peer, envelope.tag, is_done);
  }
  if (envelope.tag != Tag::program || is_done() || writing_peers_.empty()) return;
  if (++next_turn_ >= writing_peers_.size()) next_turn_ = 0;
  Peer& other = *writing_peers_[next_turn_];
  if (&other == &peer) return;
  poll(other, [&] { return open_receives_ == (transfer.is_send ? 0 : 1) && other.uncleared.empty(); });
  flush(other);
}

void TaggedTransport::find_new_readers() {
  if (inbox_.senders() == writing_peers_.size()) [[likely]] {
    return;
  }
  for (std::size_t place = 0; place < machine_ranks_.size(); ++place) {
    Peer& peer = peer_at(machine_ranks_[place]);
    if (peer.reader || !inbox_.is_used_by(place)) continue;
    peer.reader.emplace(inbox_, place);
    writing_peers_.push_back(&peer);
  }
}

// Only a rank that has time takes these, since asking MPI lets their sender buffer more.
void TaggedTransport::take_pacing() {
  constexpr std::uint64_t advances_per_look = 256;
  if (++advances_ % advances_per_look == 0) poll_mpi(any_rank, Tag::pacing, [] { return false; });
}

// If this throws, the packet can be delivered again.
void TaggedTransport::deliver(Peer& peer, const Packet& packet) {
  const PacketHeader& header = packet.header;
  if (header.kind == PacketKind::fragment) return fill(peer, *peer.filling, packet.payload);
  if (header.kind == PacketKind::clear_to_send) return hear_clearance(peer, header);
  if (header.kind >= PacketKind::stop) return hear_stop(peer, header);
  if (header.kind != PacketKind::data) return hear_message(peer, packet);
  Transfer* const receive = peer.cleared.find([&](const Transfer& cleared) { return cleared.number == header.label; });
  if (packet.payload.empty()) receive->done = receive->size;
  fill(peer, peer.cleared.erase(*receive), packet.payload);
}

void TaggedTransport::hear_message(Peer& peer, const Packet& packet) {
  const PacketHeader& header = packet.header;
  const Envelope envelope{header.context_id, peer.rank, header.tag};
  const bool is_handshake = header.kind == PacketKind::eager_request || header.kind == PacketKind::request_to_send;
  const bool has_bytes = header.kind <= PacketKind::eager_request;
  const auto describe = [&](Transfer& transfer) {
    transfer.label = header.label;
    transfer.size = header.bytes;
    transfer.serial = header.serial;
    transfer.kind = header.kind;
    if (header.kind != PacketKind::request_to_send) return;
    Announcement announcement;
    std::memcpy(&announcement, packet.payload.data(), sizeof announcement);
    transfer.size = announcement.bytes;
    transfer.place = announcement.place;
  };

  Transfer* transfer = matcher_.receive_for(envelope, header.label);
  if (transfer != nullptr) {
    describe(*transfer);
    if (header.kind != PacketKind::eager) [[unlikely]] {
      ask_for(peer, *transfer, peer.handshakes_heard + 1);
    }
    matcher_.withdraw(*transfer);
    transfer->envelope.peer = peer.rank;
    transfer->stage = Transfer::Stage::moving;
    check_fit(*transfer);
  } else {
    const auto give_back = [this](Transfer* unused) { release(*unused); };
    std::unique_ptr<Transfer, decltype(give_back)> message{&make_transfer(envelope), give_back};
    describe(*message);
    if (is_closed(header.context_id)) {
      ask_for(peer, *message, peer.handshakes_heard + 1);
      if (header.tag == Tag::program) ++open_receives_;
    } else {
      if (has_bytes) message->use_copy();
      matcher_.keep(*message);
      if (peer.reader) peer.reader->add_backlog(footprint_of(*message));
    }
    transfer = message.release();
  }
  if (is_handshake) transfer->number = ++peer.handshakes_heard;
  if (has_bytes) return fill(peer, *transfer, packet.payload);
  if (transfer->stage == Transfer::Stage::moving) await_bytes(peer, *transfer);
}

void TaggedTransport::fill(Peer& peer, Transfer& transfer, std::span<const std::byte> payload) {
  write_to(transfer, transfer.done, payload);
  transfer.done += payload.size();
  peer.filling = transfer.done < transfer.size ? &transfer : nullptr;
  if (peer.filling == nullptr && transfer.stage == Transfer::Stage::moving) finish(transfer);
}

// The part of matching that can fail: tells the sender, if it waits for that, or has MPI receive the body.
[[gnu::noinline]] void TaggedTransport::ask_for(Peer& peer, Transfer& receive, std::uint64_t handshake) {
  if (receive.kind == PacketKind::detached) {
    check_fit(receive);
    if (receive.room == 0) receive.use_copy();
    hold_for_mpi(receive).body = mpi_.receive_body(peer.rank, receive.serial, {receive.data, receive.size});
  } else if (receive.kind != PacketKind::eager && peer.rank != rank_) {
    send_clearance(peer, receive.envelope, handshake, read_in_place(peer, receive));
  }
}

bool TaggedTransport::read_in_place(const Peer& peer, const Transfer& receive) const {
  if (receive.place == Announcement::nowhere || lendable_ == nullptr) return false;
  try {
    write_to(receive, 0, {lendable_->mapped(peer.rank, {0, receive.place}), receive.size});
    return true;
  } catch (const std::exception&) {  // The ring will do.
    return false;
  }
}

// The rest, for a message whose first packet had no bytes.
[[gnu::noinline]] void TaggedTransport::await_bytes(Peer& peer, Transfer& receive) noexcept {
  if (receive.kind == PacketKind::detached) return finish(receive);
  if (peer.rank != rank_) return peer.cleared.push_back(receive);

  Transfer* const send = peer.uncleared.find([&](const Transfer& each) { return each.number == receive.number; });
  std::array<std::byte, 4096> piece;
  if (send != nullptr && !send->map) write_to(receive, 0, {send->data, send->size});
  for (std::size_t done = 0; send != nullptr && send->map && done < send->size; done += piece.size()) {
    const std::span bytes = std::span{piece}.first(std::min(piece.size(), send->size - done));
    send->map->pack(send->data, done, bytes);
    write_to(receive, done, bytes);
  }
  if (send != nullptr) finish(peer.uncleared.erase(*send));
  finish(receive);
}

// An unexpected message becomes the receive that has matched it. If this throws, it is still unexpected.
[[gnu::noinline]] void TaggedTransport::accept(Transfer& message, const Incoming& into) {
  Peer& peer = *peers_[at(message.envelope.peer)];
  const bool has_bytes = message.kind <= PacketKind::eager_request;
  if (!has_bytes) aim(message, into);
  ask_for(peer, message, message.number);
  if (has_bytes) aim(message, into);
  check_fit(message);
  if (message.stage == Transfer::Stage::arrived) matcher_.take(message);
  message.stage = Transfer::Stage::moving;
  if (message.envelope.tag == Tag::program) ++open_receives_;
  if (peer.reader) peer.reader->add_backlog(-footprint_of(message));
  if (!has_bytes) return await_bytes(peer, message);
  write_to(message, 0, {message.copy.get(), message.done});
  message.copy.reset();
  if (message.done == message.size) finish(message);
}

}  // namespace mullion::detail
