#include "rma/channel/message_channel.hpp"

namespace mullion::detail {
namespace {

Tag on_lane(Tag first, Link link) { return first + static_cast<std::size_t>(link.lane); }

}  // namespace

Ticket MessageChannel::send(Link link, const Payload& payload, const CallId& call) {
  if (spare_.empty()) spare_.emplace_back();
  under_way_.splice(under_way_.end(), spare_, spare_.begin());
  PendingSend& pending = under_way_.back();
  pending.link = link;
  pending.is_awaited = true;
  pending.ticket = next_ticket(link);

  const MessageHeader header{call, payload.bytes.size()};
  const std::byte* const head = payload.bytes.data() - sizeof header;
  pending.head =
      endpoint_.send(link.peer, on_lane(Tag::slot_head, link), {{head, header.head_bytes()}, SendMode::standard});
  if (header.has_body()) {
    pending.body =
        endpoint_.send(link.peer, on_lane(Tag::slot_body, link),
                       {{payload.on_device != nullptr ? payload.on_device : payload.bytes.data(), header.bytes},
                        endpoint_.is_far(link.peer) ? SendMode::direct : SendMode::standard});
  }
  return pending.ticket;
}

template <class Choose>
bool MessageChannel::retire(Choose choose) {
  for (auto next = under_way_.begin(); next != under_way_.end();) {
    const auto pending = next++;
    if (!choose(*pending)) continue;
    if (!pending->head.test() || !pending->body.test()) return false;
    spare_.splice(spare_.begin(), under_way_, pending);
  }
  return true;
}

bool MessageChannel::is_consumed(Link link, Ticket ticket) {
  return retire([&](const PendingSend& sent) { return sent.link.index() == link.index() && sent.ticket <= ticket; });
}

std::optional<int> MessageChannel::dependent_peer() {
  if (retire([](const PendingSend& sent) { return sent.is_awaited; })) return std::nullopt;
  return std::ranges::find_if(under_way_, &PendingSend::is_awaited)->link.peer;
}

bool MessageChannel::sends_finished() {
  return retire([](const PendingSend& /*any*/) { return true; });
}

void MessageChannel::stop_awaiting_readers() {
  for (PendingSend& sent : under_way_) sent.is_awaited = false;
}

Inbound MessageChannel::start_head(Link link, Ticket /*ticket*/, std::span<std::byte> into) {
  return {.receive = endpoint_.receive(link.peer, on_lane(Tag::slot_head, link), into)};
}

Inbound MessageChannel::start_body(Link link, Ticket /*ticket*/, std::span<std::byte> into) {
  return {.receive = endpoint_.receive(link.peer, on_lane(Tag::slot_body, link), into)};
}

}  // namespace mullion::detail
