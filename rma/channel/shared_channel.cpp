#include "rma/channel/shared_channel.hpp"

#include <cstring>

namespace mullion::detail {
namespace {

// Below this, a copy costs less than waiting for the reader.
constexpr std::size_t smallest_loan = 1024;

}  // namespace

std::size_t SharedChannel::flag_bytes(std::size_t node_size, std::size_t credits) {
  return node_size * lane_count * (flag_spacing + credits * sizeof(Envelope));
}

SharedChannel::SharedChannel(int rank, const Shape& shape, std::span<const Member> members, std::size_t credits,
                             const Heap& heap, Monitor& monitor)
    : shape_(shape),
      heap_(heap),
      monitor_(monitor),
      own_slots_(members[at(shape.local_rank(rank))].slots),
      credits_(credits) {
  const int me = shape.local_rank(rank);
  const auto flags = [&](int owner, int writer, Lane lane) {
    return members[at(owner)].flags + Link{writer, lane}.index() * flag_bytes(1, credits) / lane_count;
  };
  for (int peer = 0; peer < std::ssize(members); ++peer) {
    for (const Lane lane : {Lane::first, Lane::second}) {
      std::byte* const theirs = flags(peer, me, lane);
      const std::byte* const mine = flags(me, peer, lane);
      links_.push_back({reinterpret_cast<Envelope*>(theirs + flag_spacing),
                        reinterpret_cast<const Envelope*>(mine + flag_spacing), reinterpret_cast<Receipt*>(theirs),
                        reinterpret_cast<const Receipt*>(mine), members[at(peer)]});
    }
  }
}

Carriage SharedChannel::carriage_for(std::size_t bytes, const std::byte* lendable) const {
  if (bytes <= sizeof Envelope::enclosed) return Carriage::enclosed;
  const bool lend = bytes >= smallest_loan && lendable != nullptr && heap_.locate({lendable, bytes});
  return lend ? Carriage::lent : Carriage::staged;
}

bool SharedChannel::has_credit(Link link) {
  const Ticket next = ends_of(link).sent + 1;
  return next <= credits_ || is_consumed(link, next - credits_);
}

Ticket SharedChannel::send(Link link, const Parcel& parcel, const CallId& call) {
  Ends& ends = ends_of(link);
  const Ticket ticket = ++ends.sent;
  HeapAddress place{0, static_cast<std::size_t>(parcel.bytes.data() - own_slots_)};
  if (parcel.carriage == Carriage::lent) place = heap_.locate(parcel.bytes).value_or(place);

  // The reader is polling this line, so nothing slow comes between the stores.
  Envelope& envelope = ends.outgoing[ticket & (credits_ - 1)];
  if (parcel.carriage == Carriage::enclosed) {
    copy_bytes(envelope.enclosed.data(), parcel.bytes.data(), parcel.bytes.size());
  } else {
    envelope.offset = place.offset;
  }
  envelope.digest = call.digest;
  envelope.form = parcel.form;
  envelope.carriage = parcel.carriage;
  envelope.segment = place.segment;
  envelope.ticket.store(ticket, std::memory_order_release);  // pairs with the load in peek()
  return ticket;
}

bool SharedChannel::is_consumed(Link link, Ticket ticket) {
  Ends& ends = ends_of(link);
  if (ends.known_consumed < ticket) {
    ends.known_consumed = ends.receipt_from_peer->consumed.load(std::memory_order_acquire);  // pairs with release()
  }
  return ends.known_consumed >= ticket;
}

const Arrival* SharedChannel::peek(Link link, const CallId& call) {
  Ends& ends = ends_of(link);
  const Ticket ticket = ends.received + 1;
  const Envelope& envelope = ends.incoming[ticket & (credits_ - 1)];
  if (envelope.ticket.load(std::memory_order_acquire) != ticket) return nullptr;  // pairs with the store in send()
  if (envelope.digest != call.digest) monitor_.diverged(call, link.peer, std::nullopt);

  ends.arrival.form = envelope.form;
  ends.borrowed = envelope.carriage == Carriage::lent;
  if (envelope.carriage == Carriage::enclosed) {
    ends.arrival.data = envelope.enclosed.data();
  } else if (ends.borrowed) {
    ends.arrival.data = heap_.segment(envelope.segment).mapped(shape_.local_rank(link.peer)) + envelope.offset;
  } else {
    ends.arrival.data = ends.peer.slots + envelope.offset;
  }
  return &ends.arrival;
}

void SharedChannel::release(Link link) {
  Ends& ends = ends_of(link);
  // A lender that has thrown may already have changed what it lent.
  if (ends.borrowed && ends.peer.status->is_broken()) monitor_.check();
  ends.receipt_for_peer->consumed.store(++ends.received, std::memory_order_release);  // pairs with is_consumed()
}

}  // namespace mullion::detail
