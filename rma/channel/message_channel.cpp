#include "rma/channel/message_channel.hpp"

namespace mullion::detail {
namespace {

// MPI finishes a small send without the receiver. An occasional handshake keeps a rank that only sends from burying a
// slow peer.
constexpr Ticket letters_per_handshake = 256;

Topic on_lane(Topic topic, Link link) {
  return static_cast<Topic>(static_cast<int>(topic) + static_cast<int>(link.lane));
}

}  // namespace

Ticket MessageChannel::send(Link link, const Parcel& parcel, const CallId& call) {
  if (spare_.empty()) spare_.emplace_back();
  under_way_.splice(under_way_.end(), spare_, spare_.begin());
  Departure& departure = under_way_.back();
  departure.link = link;
  departure.is_awaited = true;
  departure.ticket = next_ticket(link);

  const LetterHeader header{call, parcel.bytes.size()};
  const std::byte* const letter = parcel.bytes.data() - sizeof header;
  const Handshake handshake = departure.ticket % letters_per_handshake == 0 ? Handshake::on_receipt : Handshake::none;
  departure.letter = postbox_.send(link.peer, on_lane(Topic::letter, link), {letter, header.letter_bytes()}, handshake);
  const std::span body{parcel.on_device != nullptr ? parcel.on_device : parcel.bytes.data(), parcel.bytes.size()};
  if (header.has_body()) departure.body = postbox_.send(link.peer, on_lane(Topic::body, link), body);
  return departure.ticket;
}

template <class Choose>
bool MessageChannel::retire(Choose choose) {
  for (auto next = under_way_.begin(); next != under_way_.end();) {
    const auto departure = next++;
    if (!choose(*departure)) continue;
    if (!departure->letter.test() || !departure->body.test()) return false;
    spare_.splice(spare_.begin(), under_way_, departure);
  }
  return true;
}

bool MessageChannel::is_consumed(Link link, Ticket ticket) {
  return retire([&](const Departure& sent) { return sent.link.index() == link.index() && sent.ticket <= ticket; });
}

std::optional<int> MessageChannel::dependent_peer() {
  if (retire([](const Departure& sent) { return sent.is_awaited; })) return std::nullopt;
  return std::ranges::find_if(under_way_, &Departure::is_awaited)->link.peer;
}

bool MessageChannel::sends_finished() {
  return retire([](const Departure& /*any*/) { return true; });
}

void MessageChannel::stop_awaiting_readers() {
  for (Departure& sent : under_way_) sent.is_awaited = false;
}

MpiRequest MessageChannel::start_letter(Link link, Ticket /*ticket*/, std::span<std::byte> into) {
  return postbox_.receive(link.peer, on_lane(Topic::letter, link), into);
}

MpiRequest MessageChannel::start_body(Link link, Ticket /*ticket*/, std::span<std::byte> into) {
  return postbox_.receive(link.peer, on_lane(Topic::body, link), into);
}

}  // namespace mullion::detail
