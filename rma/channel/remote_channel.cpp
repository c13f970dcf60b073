#include "rma/channel/remote_channel.hpp"

namespace mullion::detail {

bool RemoteChannel::has_credit(Link link) {
  const Ticket next = links_[link.index()].sent + 1;
  return next <= credits || is_consumed(link, next - credits);
}

const Arrival* RemoteChannel::peek(Link link, const CallId& call) {
  Ends& ends = links_[link.index()];
  if (!ends.inbox) {
    if (!can_start_letter(link, ends.received + 1)) return nullptr;
    if (spare_inboxes_.empty()) spare_inboxes_.push_back(std::make_unique_for_overwrite<Inbox>());
    ends.inbox = std::move(spare_inboxes_.back());
    spare_inboxes_.pop_back();
    ends.inbox->stage = Stage::letter;
    ends.inbox->request = start_letter(link, ends.received + 1, writable_bytes_in(ends.inbox->letter));
  }

  Inbox& inbox = *ends.inbox;
  if (inbox.stage == Stage::letter) {
    if (!inbox.request.test()) return nullptr;
    const LetterHeader& header = inbox.letter.header;
    if (header.call.digest != call.digest) monitor_.diverged(call, link.peer, header.call);
    inbox.arrival = {header.has_body() ? nullptr : inbox.letter.enclosed.data(), header.bytes, header.contents};
    inbox.stage = Stage::opened;
  }
  return &inbox.arrival;
}

bool RemoteChannel::fetch(Link link, std::byte* into) {
  Ends& ends = links_[link.index()];
  Inbox& inbox = *ends.inbox;
  if (inbox.stage == Stage::opened) {
    inbox.request = start_body(link, ends.received + 1, {into, inbox.letter.header.bytes});
    inbox.stage = Stage::body;
  }
  return inbox.request.test();
}

void RemoteChannel::release(Link link) {
  constexpr std::size_t most_spares = 8;
  Ends& ends = links_[link.index()];
  ++ends.received;
  if (spare_inboxes_.size() < most_spares) spare_inboxes_.push_back(std::move(ends.inbox));
  ends.inbox.reset();
  acknowledge(link);
}

void RemoteChannel::abandon() noexcept {
  for (Ends& ends : links_) {
    if (ends.inbox) stop(ends.inbox->request);
    ends.inbox.reset();
  }
}

}  // namespace mullion::detail
