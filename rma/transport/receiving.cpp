#include <algorithm>

#include "lib/kernels/kernels.hpp"
#include "rma/transport/transfer.hpp"

namespace mullion::detail {
namespace {

// What an unexpected message takes of the heap.
std::int64_t footprint_of(const Transfer& message) { return std::ssize(message.copy) + std::int64_t{sizeof message}; }

// `into`, or nothing if the message must not be written there.
std::span<std::byte> target_for(const PacketHeader& header, std::span<std::byte> into,
                                std::optional<std::uint64_t> label) {
  const bool fits = header.bytes <= into.size() && label.value_or(header.label) == header.label;
  return into.first(fits ? header.bytes : 0);
}

}  // namespace

TransportRequest TaggedTransport::receive(const Envelope& from, std::span<std::byte> into,
                                          std::optional<std::uint64_t> label) {
  const auto lock = guard();
  if (const auto oldest = unexpected_.lower_bound(from); oldest != unexpected_.end() && oldest->first == from) {
    return {*this, claim(oldest, into, label)};
  }
  auto transfer = std::make_shared<Transfer>();
  transfer->peer = from.peer;
  transfer->header = {.context_id = from.context_id, .tag = from.tag};
  transfer->bytes = into;
  transfer->wanted_label = label;
  peer_at(from.peer).posted.push_back(transfer);
  return {*this, std::move(transfer)};
}

bool TaggedTransport::try_receive(std::uint64_t context_id, Tag tag, std::span<std::byte> into) {
  const auto lock = guard();
  auto found = unexpected_.end();
  const auto has_one = [&] {
    const auto end = unexpected_.lower_bound({context_id, tag + 1, any_rank});
    found = std::find_if(unexpected_.lower_bound({context_id, tag, any_rank}), end,
                         [](const auto& entry) { return entry.second->done == entry.second->header.bytes; });
    return found != end;
  };
  if (!has_one()) poll_rings();
  poll(any_rank, tag, has_one);
  if (!has_one()) return false;
  claim(found, into, std::nullopt);
  return true;
}

void TaggedTransport::discard_arrivals(std::uint64_t context_id) {
  const auto lock = guard();
  poll_rings();
  for (Tag tag{}; tag != Tag::end; tag = tag + 1) poll(any_rank, tag, [] { return false; });
  discard(context_id, Tag::closing);
}

void TaggedTransport::close_context(std::uint64_t context_id) noexcept {
  const auto lock = guard();
  closed_[context_id % closed_.size()] = context_id;
  try {
    discard(context_id, std::nullopt);
  } catch (...) {  // The rest stays until the transport is closed.
  }
}

void TaggedTransport::discard(std::uint64_t context_id, std::optional<Tag> spared) {
  auto entry = unexpected_.lower_bound({context_id, Tag{}, any_rank});
  while (entry != unexpected_.end() && entry->first.context_id == context_id) {
    const auto examined = entry++;
    if (examined->first.tag != spared) claim(examined, {}, std::nullopt);
  }
}

// Takes packets from a peer until `done()`, or until there are none. A sender could refill its rings for ever, so
// what they can hold is enough. For any_rank it looks only at MPI.
template <class Done>
void TaggedTransport::poll(int rank, Tag tag, Done done) {
  Peer* const peer = rank == any_rank || tag == Tag::bootstrap ? nullptr : &peer_at(rank);
  if (peer != nullptr && !peer->reader && peer->place && inbox_.is_used_by(*peer->place)) {
    peer->reader.emplace(inbox_, *peer->place);
  }
  for (std::size_t packets = 0; (peer == nullptr || packets < 2 * RingWriter::most_packets) && !done(); ++packets) {
    if (peer != nullptr && peer->reader) {
      const std::optional<Packet> packet = peer->reader->peek();
      if (!packet) return;
      deliver(rank, *packet);
      peer->reader->release();
    } else {
      const MpiLink::Arrival* const arrival = rank == rank_ ? nullptr : mpi_.peek(rank, tag);
      if (arrival == nullptr) return;
      deliver(arrival->peer, arrival->packet());
      mpi_.release(*arrival);
    }
  }
}

void TaggedTransport::poll_for(Transfer& transfer) {
  poll(transfer.peer, transfer.header.tag, [&] { return transfer.stage == Transfer::Stage::moved; });
}

void TaggedTransport::poll_rings() {
  for (std::size_t place = 0; place < machine_ranks_.size(); ++place) {
    if (inbox_.is_used_by(place)) poll(machine_ranks_[place], Tag::agreement, [] { return false; });
  }
}

// If this throws, the packet can be delivered again.
void TaggedTransport::deliver(int rank, const Packet& packet) {
  using PacketKind = PacketHeader::Kind;
  const PacketHeader& header = packet.header;
  Peer& peer = peer_at(rank);
  const auto has_serial = [&](const Shared& other) {
    return other->header.serial == header.serial && other->header.context_id == header.context_id;
  };
  if (header.kind == PacketKind::fragment) return fill(peer, std::move(peer.filling), packet.payload);
  if (header.kind == PacketKind::data) {
    const auto receive = std::ranges::find_if(peer.cleared, has_serial);
    fill(peer, std::move(*receive), packet.payload);
    peer.cleared.erase(receive);
    return;
  }
  if (header.kind == PacketKind::clear_to_send) {
    const auto send = std::ranges::find_if(peer.uncleared, has_serial);
    if (send == peer.uncleared.end()) return;  // It was cancelled.
    (*send)->header.kind = PacketKind::data;
    peer.queued.splice(peer.queued.end(), peer.uncleared, send);
    return;
  }

  const auto posted = std::ranges::find_if(peer.posted, [&](const Shared& receive) {
    return receive->header.context_id == header.context_id && receive->header.tag == header.tag;
  });
  const bool is_expected = posted != peer.posted.end();
  Shared transfer = is_expected ? *posted : std::make_shared<Transfer>();
  transfer->peer = rank;
  transfer->header = header;
  if (is_expected || closed_[header.context_id % closed_.size()] == header.context_id) {
    transfer->bytes = target_for(header, transfer->bytes, transfer->wanted_label);
    fetch(transfer);
    if (is_expected) peer.posted.erase(posted);
  } else {
    if (header.kind == PacketKind::eager) transfer->copy.resize(header.bytes);
    transfer->bytes = transfer->copy;
    unexpected_.emplace(Envelope{header.context_id, header.tag, rank}, transfer);
    if (peer.reader) peer.reader->add_backlog(transfer->backlog = footprint_of(*transfer));
  }
  if (header.kind == PacketKind::eager) fill(peer, std::move(transfer), packet.payload);
}

void TaggedTransport::fill(Peer& peer, Shared transfer, std::span<const std::byte> payload) {
  if (!transfer->bytes.empty()) copy_bytes(transfer->bytes.data() + transfer->done, payload.data(), payload.size());
  transfer->done += payload.size();
  if (transfer->done < transfer->header.bytes) {
    peer.filling = std::move(transfer);
  } else if (transfer->stage == Transfer::Stage::moving) {
    transfer->stage = Transfer::Stage::moved;
  }
}

// Asks for the bytes of a message that has been matched, if they do not come by themselves.
void TaggedTransport::fetch(const Shared& transfer) {
  const PacketHeader& header = transfer->header;
  if (header.kind == PacketHeader::Kind::detached) {
    if (transfer->bytes.empty()) transfer->copy.resize(header.bytes);
    hold_for_mpi(transfer);
    transfer->body =
        mpi_.receive_body(transfer->peer, header.serial, transfer->bytes.empty() ? transfer->copy : transfer->bytes);
    transfer->stage = Transfer::Stage::moved;
    return;
  }
  if (header.kind == PacketHeader::Kind::request_to_send) {
    std::vector<Shared>& cleared = peer_at(transfer->peer).cleared;
    cleared.reserve(cleared.size() + 1);
    send_clearance(*transfer);
    cleared.push_back(transfer);
  }
  transfer->stage = Transfer::Stage::moving;
}

// An unexpected message becomes the receive that has matched it.
TaggedTransport::Shared TaggedTransport::claim(std::multimap<Envelope, Shared>::iterator entry,
                                               std::span<std::byte> into, std::optional<std::uint64_t> label) {
  Shared transfer = entry->second;
  const PacketHeader& header = transfer->header;
  transfer->bytes = target_for(header, into, label);
  fetch(transfer);
  unexpected_.erase(entry);
  if (std::optional<RingReader>& reader = peer_at(transfer->peer).reader) reader->add_backlog(-transfer->backlog);
  if (header.kind != PacketHeader::Kind::eager) return transfer;
  if (!transfer->bytes.empty()) copy_bytes(transfer->bytes.data(), transfer->copy.data(), transfer->done);
  if (transfer->done == header.bytes) transfer->stage = Transfer::Stage::moved;
  return transfer;
}

}  // namespace mullion::detail
