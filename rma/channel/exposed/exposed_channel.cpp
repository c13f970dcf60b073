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
         ((near_ != nullptr && roster_.shape.nodes() == 1) || (window_ && heap_.segment(address->segment).window()));
}

Exposure ExposedChannel::expose(BufferPair buffers) {
  for (std::span<const std::byte>& buffer : buffers) {
    if (all_reach_in_region(buffer)) buffer = {};
  }
  return window_.expose(buffers);
}

ExposedChannel::Spot ExposedChannel::spot_of(std::span<const std::byte> bytes, int peer) const {
  using enum Spot::Place;
  if (all_reach_in_region(bytes)) {
    const auto [segment, offset] = heap_.locate(bytes).value();
    if (is_near(peer)) return {mapped_region, segment, offset, bytes.size()};
    return {region_window, segment, heap_.segment(segment).displacement() + offset, bytes.size(), window_.gate()};
  }
  if (bytes.empty() || !exposure_ || !exposure_->covers(bytes)) return {.bytes = bytes.size()};
  return {exposure_window, 0, reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size(), window_.gate()};
}

const Window& ExposedChannel::window_of(const Spot& spot) const {
  return spot.place == Spot::Place::region_window ? heap_.segment(spot.segment).window() : window_.window();
}

// What this rank has written to a window must be there before its address is.
void ExposedChannel::post(int peer, Note note) {
  if (note.spot.gate != 0) window_of(note.spot).sync();
  note.rank = roster_.rank();
  outbox_.send(roster_.endpoint, peer, Tag::address, {bytes_in(note)});
}

Carriage ExposedChannel::carriage_for(std::size_t bytes, const std::byte* lendable) const {
  const bool lend = lendable != nullptr && spot_of({lendable, bytes}, roster_.rank()).place != Spot::Place::nowhere;
  return lend ? Carriage::lent : Carriage::enclosed;
}

bool ExposedChannel::has_credit(Link link) {
  constexpr Ticket credits = 4;
  const Peer& peer = peers_[link.peer];
  return peer.sent - peer.consumed < credits;
}

Ticket ExposedChannel::send(Link link, const Parcel& parcel, const CallId& call) {
  const Ticket ticket = ++peers_[link.peer].sent;
  const bool is_lent = parcel.carriage == Carriage::lent;
  const Spot spot = is_lent ? spot_of(parcel.bytes, link.peer) : Spot{.bytes = parcel.bytes.size()};
  post(link.peer, {.contents = parcel.contents, .ticket = ticket, .spot = spot, .call = call});
  if (!is_lent) outbox_.send(roster_.endpoint, link.peer, Tag::copy, {parcel.bytes});
  return ticket;
}

void ExposedChannel::invite(Link link, std::span<std::byte> block, const CallId& call) {
  const Spot spot = spot_of(block, link.peer);
  if (spot.place == Spot::Place::mapped_region) near_->invite(link, block, call);
  peers_[link.peer].invited_block = block.data();
  post(link.peer, {.kind = Note::Kind::invitation, .spot = spot, .call = call});
}

bool ExposedChannel::has_answered(Link link, const CallId& call) {
  const Note& invitation = peers_[link.peer].invitation;
  return invitation.call.digest == call.digest &&
         (invitation.spot.place != Spot::Place::mapped_region || near_->has_answered(link, call));
}

std::optional<Ticket> ExposedChannel::try_put(Link link, const Parcel& parcel, const Placing& placing,
                                              const CallId& call) {
  Peer& peer = peers_[link.peer];
  Spot spot = peer.invitation.spot;
  if (spot.place == Spot::Place::nowhere || spot.bytes != placing.block_bytes) return std::nullopt;
  const bool is_mapped = spot.place == Spot::Place::mapped_region;
  if (is_mapped && !near_->write_invited(link, parcel.bytes, placing)) return std::nullopt;

  const Note delivery{.contents = parcel.contents,
                      .ticket = ++peer.sent,
                      .spot = {Spot::Place::delivered, 0, placing.offset, parcel.bytes.size()},
                      .call = call};
  spot.offset += placing.offset;
  spot.bytes = parcel.bytes.size();
  is_mapped ? post(link.peer, delivery)
            : visits_.push_back({.peer = link.peer, .spot = spot, .from = parcel.bytes.data(), .delivery = delivery});
  return is_mapped ? 0 : delivery.ticket;
}

const Arrival* ExposedChannel::peek(Link link, const CallId& call) {
  Peer& peer = peers_[link.peer];
  const auto next = peer.parcels.find(peer.received + 1);
  if (next == peer.parcels.end()) return nullptr;
  const Note& note = next->second;
  if (note.call.digest != call.digest) roster_.monitor.diverged(call, link.peer, note.call);

  peer.arrival = {nullptr, note.spot.bytes, note.contents};
  if (note.spot.place == Spot::Place::mapped_region) {
    peer.arrival.data = heap_.segment(note.spot.segment).mapped(roster_.shape.local_rank(link.peer)) + note.spot.offset;
  } else if (note.spot.place == Spot::Place::delivered) {
    peer.arrival.data = peer.invited_block + note.spot.offset;
    const Spot own = spot_of({peer.arrival.data, peer.arrival.bytes}, link.peer);
    if (own.gate != 0) window_of(own).sync();
  }
  return &peer.arrival;
}

bool ExposedChannel::fetch(Link link, std::byte* into) {
  Peer& peer = peers_[link.peer];
  if (peer.fetch == Fetch::not_begun) {
    const Spot& spot = peer.parcels.at(peer.received + 1).spot;
    peer.fetch = spot.place == Spot::Place::nowhere ? Fetch::by_message : Fetch::by_get;
    if (peer.fetch == Fetch::by_get) visits_.push_back({.peer = link.peer, .spot = spot, .into = into});
    if (peer.fetch == Fetch::by_message) peer.copy = roster_.endpoint.receive(link.peer, Tag::copy, {into, spot.bytes});
  }
  return peer.fetch == Fetch::done || (peer.fetch == Fetch::by_message && peer.copy.test());
}

void ExposedChannel::release(Link link) {
  Peer& peer = peers_[link.peer];
  const Note note = peer.parcels.extract(++peer.received).mapped();
  if (note.spot.place == Spot::Place::mapped_region) near_->check_lender(link);
  peer.fetch = Fetch::not_begun;
  post(link.peer, {.kind = Note::Kind::receipt, .ticket = peer.received});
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
  for (Note note; roster_.endpoint.try_receive(Tag::address, writable_bytes_in(note)); any = true) {
    Peer& peer = peers_[note.rank];
    switch (note.kind) {
      case Note::Kind::parcel: peer.parcels.emplace(note.ticket, note); break;
      case Note::Kind::invitation: peer.invitation = note; break;
      case Note::Kind::receipt: peer.consumed = note.ticket; break;
    }
  }
  return any;
}

// A visit that finds the gate shut never ends, and the wait for it learns why.
void ExposedChannel::make_visits(std::span<Visit> visits) {
  const auto together = [&](auto start) {
    for (Visit& visit : visits) visit.request = start(visit, Target{visit.peer, visit.spot.gate});
    for (Visit& visit : visits) visit.request.await();
  };
  together([&](Visit& visit, Target gate) {
    MpiRequest entering = window_.start_entering(gate, visit.pass);
    visit.is_counted = true;
    return entering;
  });
  together([&](Visit& visit, Target gate) {
    visit.is_let_in = ExposureWindow::was_open(visit.pass);
    if (!visit.is_let_in) return MpiRequest{};
    const Target target{visit.peer, visit.spot.offset};
    if (visit.from == nullptr) return window_of(visit.spot).start_get(target, {visit.into, visit.spot.bytes});
    window_of(visit.spot).put(target, {visit.from, visit.spot.bytes});
    // A flush keeps the core, which the target may need. It is brief once a later request has been answered.
    return registry().is_crowded() ? window_.start_knocking(gate, visit.pass) : MpiRequest{};
  });
  together([&](Visit& visit, Target gate) {
    if (visit.from != nullptr) window_of(visit.spot).flush(visit.peer);
    MpiRequest leaving = window_.start_leaving(gate, visit.pass);
    visit.is_counted = false;
    return leaving;
  });
  for (const Visit& visit : visits) {
    if (visit.is_let_in && visit.from != nullptr) post(visit.peer, visit.delivery);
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
void ExposedChannel::break_off(Visit& visit) noexcept {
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
  for (Visit& visit : visits_) break_off(visit);
  visits_.clear();
  for (auto& [rank, peer] : peers_) peer.copy.cancel();
  window_.shut_gate(roster_.rank());
  exposure_.reset();
}

}  // namespace mullion::detail
