#include "rma/channel/message_channel.hpp"

namespace mullion::detail {
namespace {

Tag on_lane(Tag first, Link link) { return first + static_cast<std::size_t>(link.lane); }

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
  departure.letter =
      endpoint_.send(link.peer, on_lane(Tag::slot_head, link), {{letter, header.letter_bytes()}, SendMode::standard});
  if (header.has_body()) {
    departure.body =
        endpoint_.send(link.peer, on_lane(Tag::slot_body, link),
                       {{parcel.on_device != nullptr ? parcel.on_device : parcel.bytes.data(), header.bytes},
                        endpoint_.is_far(link.peer) ? SendMode::direct : SendMode::standard});
  }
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

Inbound MessageChannel::start_letter(Link link, Ticket /*ticket*/, std::span<std::byte> into) {
  return {.receive = endpoint_.receive(link.peer, on_lane(Tag::slot_head, link), into)};
}

Inbound MessageChannel::start_body(Link link, Ticket /*ticket*/, std::span<std::byte> into) {
  return {.receive = endpoint_.receive(link.peer, on_lane(Tag::slot_body, link), into)};
}

}  // namespace mullion::detail
