#include "rma/channel/rma_channel.hpp"

#include <bit>

#include "rma/mpi/progress.hpp"

namespace mullion::detail {

RmaChannel::RmaChannel(const Endpoint& endpoint, const Window& window, std::byte* base, std::size_t flags_offset,
                       Monitor& monitor)
    : RemoteChannel(endpoint.size(), monitor),
      rank_(endpoint.rank()),
      window_(window),
      base_(base),
      flags_offset_(flags_offset) {}

Ticket RmaChannel::send(Link link, const Payload& payload, const CallId& call) {
  const Ticket ticket = next_ticket(link);
  const Doorbell doorbell{
      static_cast<std::uint32_t>(MessageHeader{call, payload.bytes.size()}.head_bytes()),
      static_cast<std::uint16_t>(static_cast<std::size_t>(payload.bytes.data() - base_) / cache_line - 1),
      static_cast<std::uint16_t>(ticket)};
  window_.sync();
  update(link, ticket % credits * sizeof(Doorbell),
         {WordUpdate::Kind::replace, std::bit_cast<std::uint64_t>(doorbell)});
  unfetched_.emplace_back(link, ticket);
  return ticket;
}

bool RmaChannel::is_consumed(Link link, Ticket ticket) {
  // The acquire orders the slot's reuse after the peer's get, which MPI completed before its update.
  if (flags_of(link).consumed.load(std::memory_order_acquire) >= ticket) return true;
  progress();
  return false;
}

// Where RMA is emulated, a get is served only inside the target's MPI calls. So the sender stays until it has been.
std::optional<int> RmaChannel::dependent_peer() {
  while (!unfetched_.empty() && is_consumed(unfetched_.back().first, unfetched_.back().second)) unfetched_.pop_back();
  if (!unfetched_.empty()) return unfetched_.back().first.peer;
  if (!sends_finished()) return under_way_.front().peer;
  return std::nullopt;
}

bool RmaChannel::sends_finished() {
  while (!under_way_.empty() && under_way_.front().request.test()) {
    spare_.splice(spare_.begin(), under_way_, under_way_.begin());
  }
  return under_way_.empty();
}

bool RmaChannel::can_start_head(Link link, Ticket ticket) {
  if (doorbell_of(link, ticket).ticket == static_cast<std::uint16_t>(ticket)) return has_room();
  progress();
  return false;
}

Inbound RmaChannel::start_head(Link link, Ticket ticket, std::span<std::byte> into) {
  const Doorbell doorbell = doorbell_of(link, ticket);
  return {window_.start_get({link.peer, doorbell.line * cache_line}, into.first(doorbell.head_bytes))};
}

Inbound RmaChannel::start_body(Link link, Ticket ticket, std::span<std::byte> into) {
  return {window_.start_get({link.peer, doorbell_of(link, ticket).line * cache_line + sizeof(MessageHeader)}, into)};
}

void RmaChannel::acknowledge(Link link) { update(link, offsetof(Flags, consumed), {WordUpdate::Kind::add, 1}); }

RmaChannel::Flags& RmaChannel::flags_of(Link link) const {
  return reinterpret_cast<Flags*>(base_ + flags_offset_)[link.index()];
}

RmaChannel::Doorbell RmaChannel::doorbell_of(Link link, Ticket ticket) const {
  return std::bit_cast<Doorbell>(flags_of(link).doorbells[ticket % credits].load(std::memory_order_relaxed));
}

void RmaChannel::update(Link link, std::size_t offset_in_flags, WordUpdate word) {
  if (spare_.empty()) spare_.emplace_back();
  under_way_.splice(under_way_.end(), spare_, spare_.begin());
  Update& started = under_way_.back();
  started.peer = link.peer;
  started.word = word;
  const std::size_t flags = flags_offset_ + Link{rank_, link.lane}.index() * sizeof(Flags);
  started.request = window_.start_update({link.peer, flags + offset_in_flags}, started.word);
}

// Open MPI 5 over UCX aborts near 255 outstanding requests.
bool RmaChannel::has_room() {
  constexpr std::size_t most_updates = 64;
  if (under_way_.size() >= most_updates) sends_finished();
  return under_way_.size() < most_updates;
}

void RmaChannel::progress() {
  if (sends_finished()) drive_mpi();
}

}  // namespace mullion::detail
