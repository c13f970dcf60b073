#include "rma/channel/exposed/exposed_channel.hpp"

#include <algorithm>
#include <utility>

#include "rma/team/registry.hpp"

namespace mullion::detail {

void ExposedChannel::close() {
  near_ = nullptr;
  peers_.clear();
  window_.close();
}

bool ExposedChannel::all_reach_in_region(std::span<const std::byte> bytes) const {
  const std::optional<HeapAddress> address = heap_.locate(bytes);
  return address &&
         ((near_ != nullptr && context_.shape.nodes() == 1) || (window_ && heap_.segment(address->segment).window()));
}

Exposure ExposedChannel::expose(BufferPair buffers) {
  for (std::span<const std::byte>& buffer : buffers) {
    if (all_reach_in_region(buffer)) buffer = {};
  }
  return window_.expose(buffers);
}

ExposedChannel::Position ExposedChannel::position_of(std::span<const std::byte> bytes, int peer) const {
  using enum Position::Place;
  if (all_reach_in_region(bytes)) {
    const auto [segment, offset] = heap_.locate(bytes).value();
    if (is_near(peer)) return {mapped_region, segment, offset, bytes.size()};
    return {region_window, segment, heap_.segment(segment).displacement() + offset, bytes.size(), window_.counter()};
  }
  if (bytes.empty() || !exposure_ || !exposure_->covers(bytes)) return {.bytes = bytes.size()};
  return {exposure_window, 0, reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size(), window_.counter()};
}

const Window& ExposedChannel::window_of(const Position& position) const {
  return position.place == Position::Place::region_window ? heap_.segment(position.segment).window() : window_.window();
}

// What this rank has written to a window must be there before its address is.
void ExposedChannel::post(int peer, Header header) {
  if (header.position.counter != 0) window_of(header.position).sync();
  header.rank = context_.rank();
  outbox_.send(context_.endpoint, peer, Tag::address, {bytes_in(header)});
}

Protocol ExposedChannel::protocol_for(std::size_t bytes, const std::byte* lendable) const {
  const bool lend =
      lendable != nullptr && position_of({lendable, bytes}, context_.rank()).place != Position::Place::nowhere;
  return lend ? Protocol::lent : Protocol::enclosed;
}

bool ExposedChannel::has_credit(Link link) {
  constexpr Ticket credits = 4;
  const Peer& peer = peers_[link.peer];
  return peer.sent - peer.consumed < credits;
}

Ticket ExposedChannel::send(Link link, const Payload& payload, const CallId& call) {
  const Ticket ticket = ++peers_[link.peer].sent;
  const bool is_lent = payload.protocol == Protocol::lent;
  const Position position = is_lent ? position_of(payload.bytes, link.peer) : Position{.bytes = payload.bytes.size()};
  post(link.peer, {.contents = payload.contents, .ticket = ticket, .position = position, .call = call});
  if (!is_lent) outbox_.send(context_.endpoint, link.peer, Tag::copy, {payload.bytes});
  return ticket;
}

void ExposedChannel::invite(Link link, std::span<std::byte> block, const CallId& call) {
  const Position position = position_of(block, link.peer);
  if (position.place == Position::Place::mapped_region) near_->invite(link, block, call);
  peers_[link.peer].invited_block = block.data();
  post(link.peer, {.kind = Header::Kind::invitation, .position = position, .call = call});
}

bool ExposedChannel::has_answered(Link link, const CallId& call) {
  const Header& invitation = peers_[link.peer].invitation;
  return invitation.call.digest == call.digest &&
         (invitation.position.place != Position::Place::mapped_region || near_->has_answered(link, call));
}

std::optional<Ticket> ExposedChannel::try_put(Link link, const Payload& payload, const PutTarget& target,
                                              const CallId& call) {
  Peer& peer = peers_[link.peer];
  Position position = peer.invitation.position;
  if (position.place == Position::Place::nowhere || position.bytes != target.block_bytes) return std::nullopt;
  const bool is_mapped = position.place == Position::Place::mapped_region;
  if (is_mapped && !near_->write_invited(link, payload.bytes, target)) return std::nullopt;

  const Header message{.contents = payload.contents,
                       .ticket = ++peer.sent,
                       .position = {Position::Place::delivered, 0, target.offset, payload.bytes.size()},
                       .call = call};
  position.offset += target.offset;
  position.bytes = payload.bytes.size();
  is_mapped ? post(link.peer, message)
            : accesses_.push_back(
                  {.peer = link.peer, .position = position, .from = payload.bytes.data(), .message = message});
  return is_mapped ? 0 : message.ticket;
}

const Arrival* ExposedChannel::peek(Link link, const CallId& call) {
  Peer& peer = peers_[link.peer];
  const auto next = peer.payloads.find(peer.received + 1);
  if (next == peer.payloads.end()) return nullptr;
  const Header& header = next->second;
  if (header.call.digest != call.digest) context_.monitor.diverged(call, link.peer, header.call);

  peer.arrival = {nullptr, header.position.bytes, header.contents};
  if (header.position.place == Position::Place::mapped_region) {
    peer.arrival.data =
        heap_.segment(header.position.segment).mapped(context_.shape.local_rank(link.peer)) + header.position.offset;
  } else if (header.position.place == Position::Place::delivered) {
    peer.arrival.data = peer.invited_block + header.position.offset;
    const Position own = position_of({peer.arrival.data, peer.arrival.bytes}, link.peer);
    if (own.counter != 0) window_of(own).sync();
  }
  return &peer.arrival;
}

bool ExposedChannel::fetch(Link link, std::byte* into) {
  Peer& peer = peers_[link.peer];
  if (peer.fetch == Fetch::not_begun) {
    const Position& position = peer.payloads.at(peer.received + 1).position;
    peer.fetch = position.place == Position::Place::nowhere ? Fetch::by_message : Fetch::by_get;
    if (peer.fetch == Fetch::by_get) accesses_.push_back({.peer = link.peer, .position = position, .into = into});
    if (peer.fetch == Fetch::by_message)
      peer.copy = context_.endpoint.receive(link.peer, Tag::copy, {into, position.bytes});
  }
  return peer.fetch == Fetch::done || (peer.fetch == Fetch::by_message && peer.copy.test());
}

void ExposedChannel::release(Link link) {
  Peer& peer = peers_[link.peer];
  const Header header = peer.payloads.extract(++peer.received).mapped();
  if (header.position.place == Position::Place::mapped_region) near_->check_lender(link);
  peer.fetch = Fetch::not_begun;
  post(link.peer, {.kind = Header::Kind::receipt, .ticket = peer.received});
}

bool ExposedChannel::work() {
  constexpr std::size_t most_at_once = 32;  // Open MPI 5 over UCX is reported to abort near 255 requests
  const bool has_accesses = !accesses_.empty();
  for (std::size_t done = 0; done < accesses_.size(); done += most_at_once) {
    make_accesses(std::span{accesses_}.subspan(done, std::min(most_at_once, accesses_.size() - done)));
  }
  accesses_.clear();
  outbox_.empty();
  return read_headers() || has_accesses;
}

bool ExposedChannel::read_headers() {
  bool any = false;
  for (Header header; context_.endpoint.try_receive(Tag::address, writable_bytes_in(header)); any = true) {
    Peer& peer = peers_[header.rank];
    switch (header.kind) {
      case Header::Kind::payload: peer.payloads.emplace(header.ticket, header); break;
      case Header::Kind::invitation: peer.invitation = header; break;
      case Header::Kind::receipt: peer.consumed = header.ticket; break;
    }
  }
  return any;
}

// An access that is refused never ends, and the wait for it learns why.
void ExposedChannel::make_accesses(std::span<Access> accesses) {
  const auto together = [&](auto start) {
    for (Access& access : accesses) access.request = start(access, Target{access.peer, access.position.counter});
    for (Access& access : accesses) access.request.await();
  };
  together([&](Access& access, Target counter) {
    MpiRequest entering = window_.start_entering(counter, access.update);
    access.is_counted = true;
    return entering;
  });
  together([&](Access& access, Target counter) {
    access.is_granted = ExposureWindow::was_open(access.update);
    if (!access.is_granted) return MpiRequest{};
    const Target target{access.peer, access.position.offset};
    if (access.from == nullptr)
      return window_of(access.position).start_get(target, {access.into, access.position.bytes});
    window_of(access.position).put(target, {access.from, access.position.bytes});
    // A flush keeps the core, which the target may need. It is brief once a later request has been answered.
    return registry().is_crowded() ? window_.start_reading(counter, access.update) : MpiRequest{};
  });
  together([&](Access& access, Target counter) {
    if (access.from != nullptr) window_of(access.position).flush(access.peer);
    MpiRequest leaving = window_.start_leaving(counter, access.update);
    access.is_counted = false;
    return leaving;
  });
  for (const Access& access : accesses) {
    if (access.is_granted && access.from != nullptr) post(access.peer, access.message);
    if (access.is_granted && access.from == nullptr) peers_[access.peer].fetch = Fetch::done;
  }
}

std::optional<int> ExposedChannel::dependent_peer() {
  const auto owing =
      std::ranges::find_if(peers_, [](const auto& peer) { return peer.second.consumed < peer.second.sent; });
  if (owing != peers_.end()) return owing->first;
  return outbox_.empty() ? std::nullopt : std::optional{outbox_.oldest_peer()};
}

// After a failure of MPI in the middle of it. The owner waits until it is counted out.
void ExposedChannel::break_off(Access& access) noexcept {
  access.request.finish();
  if (!access.is_counted) return;
  window_of(access.position).try_flush(access.peer);
  try {
    window_.start_leaving({access.peer, access.position.counter}, access.update).await();
  } catch (...) {  // Then the owner takes this rank for dead in the end.
  }
}

// Between calls no peer has an address, so nothing needs to be revoked.
void ExposedChannel::abandon() noexcept {
  if (!exposure_) return;
  for (Access& access : accesses_) break_off(access);
  accesses_.clear();
  for (auto& [rank, peer] : peers_) peer.copy.cancel();
  window_.revoke(context_.rank());
  exposure_.reset();
}

}  // namespace mullion::detail
