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

ExposedChannel::Position ExposedChannel::spot_of(std::span<const std::byte> bytes, int peer) const {
  using enum Position::Place;
  if (all_reach_in_region(bytes)) {
    const auto [segment, offset] = heap_.locate(bytes).value();
    if (is_near(peer)) return {mapped_region, segment, offset, bytes.size()};
    return {region_window, segment, heap_.segment(segment).displacement() + offset, bytes.size(), window_.gate()};
  }
  if (bytes.empty() || !exposure_ || !exposure_->covers(bytes)) return {.bytes = bytes.size()};
  return {exposure_window, 0, reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size(), window_.gate()};
}

const Window& ExposedChannel::window_of(const Position& spot) const {
  return spot.place == Position::Place::region_window ? heap_.segment(spot.segment).window() : window_.window();
}

// What this rank has written to a window must be there before its address is.
void ExposedChannel::post(int peer, Header note) {
  if (note.spot.gate != 0) window_of(note.spot).sync();
  note.rank = context_.rank();
  outbox_.send(context_.endpoint, peer, Tag::address, {bytes_in(note)});
}

Protocol ExposedChannel::protocol_for(std::size_t bytes, const std::byte* lendable) const {
  const bool lend =
      lendable != nullptr && spot_of({lendable, bytes}, context_.rank()).place != Position::Place::nowhere;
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
  const Position spot = is_lent ? spot_of(payload.bytes, link.peer) : Position{.bytes = payload.bytes.size()};
  post(link.peer, {.contents = payload.contents, .ticket = ticket, .spot = spot, .call = call});
  if (!is_lent) outbox_.send(context_.endpoint, link.peer, Tag::copy, {payload.bytes});
  return ticket;
}

void ExposedChannel::invite(Link link, std::span<std::byte> block, const CallId& call) {
  const Position spot = spot_of(block, link.peer);
  if (spot.place == Position::Place::mapped_region) near_->invite(link, block, call);
  peers_[link.peer].invited_block = block.data();
  post(link.peer, {.kind = Header::Kind::invitation, .spot = spot, .call = call});
}

bool ExposedChannel::has_answered(Link link, const CallId& call) {
  const Header& invitation = peers_[link.peer].invitation;
  return invitation.call.digest == call.digest &&
         (invitation.spot.place != Position::Place::mapped_region || near_->has_answered(link, call));
}

std::optional<Ticket> ExposedChannel::try_put(Link link, const Payload& payload, const PutTarget& target,
                                              const CallId& call) {
  Peer& peer = peers_[link.peer];
  Position spot = peer.invitation.spot;
  if (spot.place == Position::Place::nowhere || spot.bytes != target.block_bytes) return std::nullopt;
  const bool is_mapped = spot.place == Position::Place::mapped_region;
  if (is_mapped && !near_->write_invited(link, payload.bytes, target)) return std::nullopt;

  const Header message{.contents = payload.contents,
                       .ticket = ++peer.sent,
                       .spot = {Position::Place::delivered, 0, target.offset, payload.bytes.size()},
                       .call = call};
  spot.offset += target.offset;
  spot.bytes = payload.bytes.size();
  is_mapped ? post(link.peer, message)
            : visits_.push_back({.peer = link.peer, .spot = spot, .from = payload.bytes.data(), .message = message});
  return is_mapped ? 0 : message.ticket;
}

const Arrival* ExposedChannel::peek(Link link, const CallId& call) {
  Peer& peer = peers_[link.peer];
  const auto next = peer.payloads.find(peer.received + 1);
  if (next == peer.payloads.end()) return nullptr;
  const Header& note = next->second;
  if (note.call.digest != call.digest) context_.monitor.diverged(call, link.peer, note.call);

  peer.arrival = {nullptr, note.spot.bytes, note.contents};
  if (note.spot.place == Position::Place::mapped_region) {
    peer.arrival.data =
        heap_.segment(note.spot.segment).mapped(context_.shape.local_rank(link.peer)) + note.spot.offset;
  } else if (note.spot.place == Position::Place::delivered) {
    peer.arrival.data = peer.invited_block + note.spot.offset;
    const Position own = spot_of({peer.arrival.data, peer.arrival.bytes}, link.peer);
    if (own.gate != 0) window_of(own).sync();
  }
  return &peer.arrival;
}

bool ExposedChannel::fetch(Link link, std::byte* into) {
  Peer& peer = peers_[link.peer];
  if (peer.fetch == Fetch::not_begun) {
    const Position& spot = peer.payloads.at(peer.received + 1).spot;
    peer.fetch = spot.place == Position::Place::nowhere ? Fetch::by_message : Fetch::by_get;
    if (peer.fetch == Fetch::by_get) visits_.push_back({.peer = link.peer, .spot = spot, .into = into});
    if (peer.fetch == Fetch::by_message)
      peer.copy = context_.endpoint.receive(link.peer, Tag::copy, {into, spot.bytes});
  }
  return peer.fetch == Fetch::done || (peer.fetch == Fetch::by_message && peer.copy.test());
}

void ExposedChannel::release(Link link) {
  Peer& peer = peers_[link.peer];
  const Header note = peer.payloads.extract(++peer.received).mapped();
  if (note.spot.place == Position::Place::mapped_region) near_->check_lender(link);
  peer.fetch = Fetch::not_begun;
  post(link.peer, {.kind = Header::Kind::receipt, .ticket = peer.received});
}

bool ExposedChannel::work() {
  constexpr std::size_t most_at_once = 32;  // Open MPI 5 over UCX is reported to abort near 255 requests
  const bool has_visits = !visits_.empty();
  for (std::size_t done = 0; done < visits_.size(); done += most_at_once) {
    make_visits(std::span{visits_}.subspan(done, std::min(most_at_once, visits_.size() - done)));
  }
  visits_.clear();
  outbox_.empty();
  return read_notes() || has_visits;
}

bool ExposedChannel::read_notes() {
  bool any = false;
  for (Header note; context_.endpoint.try_receive(Tag::address, writable_bytes_in(note)); any = true) {
    Peer& peer = peers_[note.rank];
    switch (note.kind) {
      case Header::Kind::payload: peer.payloads.emplace(note.ticket, note); break;
      case Header::Kind::invitation: peer.invitation = note; break;
      case Header::Kind::receipt: peer.consumed = note.ticket; break;
    }
  }
  return any;
}

// A visit that finds the gate shut never ends, and the wait for it learns why.
void ExposedChannel::make_visits(std::span<Access> visits) {
  const auto together = [&](auto start) {
    for (Access& visit : visits) visit.request = start(visit, Target{visit.peer, visit.spot.gate});
    for (Access& visit : visits) visit.request.await();
  };
  together([&](Access& visit, Target gate) {
    MpiRequest entering = window_.start_entering(gate, visit.pass);
    visit.is_counted = true;
    return entering;
  });
  together([&](Access& visit, Target gate) {
    visit.is_let_in = ExposureWindow::was_open(visit.pass);
    if (!visit.is_let_in) return MpiRequest{};
    const Target target{visit.peer, visit.spot.offset};
    if (visit.from == nullptr) return window_of(visit.spot).start_get(target, {visit.into, visit.spot.bytes});
    window_of(visit.spot).put(target, {visit.from, visit.spot.bytes});
    // A flush keeps the core, which the target may need. It is brief once a later request has been answered.
    return registry().is_crowded() ? window_.start_knocking(gate, visit.pass) : MpiRequest{};
  });
  together([&](Access& visit, Target gate) {
    if (visit.from != nullptr) window_of(visit.spot).flush(visit.peer);
    MpiRequest leaving = window_.start_leaving(gate, visit.pass);
    visit.is_counted = false;
    return leaving;
  });
  for (const Access& visit : visits) {
    if (visit.is_let_in && visit.from != nullptr) post(visit.peer, visit.message);
    if (visit.is_let_in && visit.from == nullptr) peers_[visit.peer].fetch = Fetch::done;
  }
}

std::optional<int> ExposedChannel::dependent_peer() {
  const auto owing =
      std::ranges::find_if(peers_, [](const auto& peer) { return peer.second.consumed < peer.second.sent; });
  if (owing != peers_.end()) return owing->first;
  return outbox_.empty() ? std::nullopt : std::optional{outbox_.oldest_peer()};
}

// After a failure of MPI in the middle of it. The owner waits until it is counted out.
void ExposedChannel::break_off(Access& visit) noexcept {
  visit.request.finish();
  if (!visit.is_counted) return;
  window_of(visit.spot).try_flush(visit.peer);
  try {
    window_.start_leaving({visit.peer, visit.spot.gate}, visit.pass).await();
  } catch (...) {  // Then the owner takes this rank for dead in the end.
  }
}

// Between calls no peer has an address, so the gate may stay open.
void ExposedChannel::abandon() noexcept {
  if (!exposure_) return;
  for (Access& visit : visits_) break_off(visit);
  visits_.clear();
  for (auto& [rank, peer] : peers_) peer.copy.cancel();
  window_.shut_gate(context_.rank());
  exposure_.reset();
}

}  // namespace mullion::detail
