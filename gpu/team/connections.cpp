#include "gpu/team/connections.hpp"

#include <algorithm>
#include <chrono>

#include "gpu/execute/mailbox.hpp"
#include "gpu/runtime/runtime.hpp"
#include "gpu/team/tags.hpp"
#include "lib/limits.hpp"
#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

unsigned blocks_of(const Roster& roster) {
  return static_cast<unsigned>(roster.settings.gpu_blocks.value_or(usual_gpu_blocks));
}

std::size_t table_bytes(const Roster& roster) {
  return at(roster.size()) * fifo_lanes * blocks_of(roster) * sizeof(Fifo);
}

}  // namespace

Connections::Connections(Roster& roster, Device device)
    : roster_(roster),
      device_(device),
      table_memory_(gpu_runtime().take_on(device, table_bytes(roster))),
      table_{reinterpret_cast<Fifo*>(table_memory_.get()), blocks_of(roster), usual_simple_slot_bytes},
      relay_(roster, device, table_) {
  gpu_runtime().zero(device, {table_memory_.get(), table_bytes(roster)});
}

// It answers any rank meanwhile, so ranks that connect around a ring do not wait for each other.
void Connections::connect(std::span<const int> peers) {
  const auto is_open = [&](int peer) { return peer == roster_.rank() || (peers_.contains(peer) && peers_[peer].bond); };
  if (std::ranges::all_of(peers, is_open)) return;
  const UsingDevice in_use{device_};
  for (const int peer : peers) {
    if (is_open(peer)) continue;
    roster_.shape.same_node(peer, roster_.rank()) ? void(offer_to(peer)) : open(peer, Bond::relay);
  }
  const auto start = std::chrono::steady_clock::now();
  wait_out([&] {
    read_greetings();
    const auto awaited = std::ranges::find_if_not(peers, is_open);
    if (awaited == peers.end()) return true;
    roster_.monitor.inspect_wait_for_mail("connect its GPU to that of", *awaited,
                                          std::chrono::steady_clock::now() - start, Monitor::Timeout::heeded);
    return false;
  });
}

Passage Connections::passage_for(Bond bond) const {
  return {bond, roster_.settings.gpu_protocol.value_or(GpuProtocol::automatic), table_};
}

Passage Connections::passage_to(int peer) const {
  return passage_for(peer == roster_.rank() ? Bond::lines : peers_.at(peer).bond.value_or(Bond::relay));
}

const Connections::Passages& Connections::connect_nodes() {
  if (passages_) return *passages_;
  const std::span<const int> neighbours = roster_.shape.node_ranks(roster_.rank());
  connect(neighbours);
  Bond worst = Bond::lines;
  for (const int peer : neighbours) worst = std::min(worst, passage_to(peer).bond);
  worst = static_cast<Bond>(minimum(roster_, static_cast<std::uint64_t>(worst)));
  return passages_.emplace(Passages{passage_for(roster_.shape.nodes() > 1 ? Bond::relay : worst), passage_for(worst)});
}

void Connections::disconnect() noexcept {
  relay_.cancel_receives();
  for (auto& [rank, peer] : peers_) peer.their_mailbox.reset();
}

void Connections::tell(int peer, const Greeting& greeting) {
  outbox_.send(roster_.endpoint, peer, connection_tag, {bytes_in(greeting)});
}

Connections::Peer& Connections::offer_to(int peer) {
  const auto [entry, is_new] = peers_.try_emplace(peer);
  if (!is_new) return entry->second;
  try {
    entry->second.own_mailbox = gpu_runtime().allocate_shareable(device_, Mailbox{table_}.bytes());
  } catch (const Error&) {  // Then the hosts relay.
  }
  tell(peer, {roster_.rank(), true, passport_of(entry->second.own_mailbox), bus_id_of(device_)});
  return entry->second;
}

void Connections::read_greetings() {
  for (Greeting greeting; roster_.endpoint.try_receive(connection_tag, writable_bytes_in(greeting));) {
    Peer& peer = offer_to(greeting.rank);
    if (!greeting.is_offer) {
      open(greeting.rank, std::min(peer.verdict, greeting.verdict));
      continue;
    }
    peer.their_mailbox = map_peer_memory(greeting.passport);
    if (peer.their_mailbox) peer.verdict = delivers_whole_lines(device_, greeting.bus_id) ? Bond::lines : Bond::words;
    tell(greeting.rank, {.rank = roster_.rank(), .is_offer = false, .verdict = peer.verdict});
  }
  outbox_.empty();
}

void Connections::open(int peer, Bond bond) {
  Peer& known = peers_[peer];
  const std::vector<Fifo> fifos = bond == Bond::relay
                                      ? relay_.open(peer)
                                      : Mailbox{table_}.join(known.own_mailbox.get(), known.their_mailbox.get());
  gpu_runtime().copy(device_, reinterpret_cast<std::byte*>(table_.at(peer, FifoLane::first, 0)),
                     std::as_bytes(std::span{fifos}));
  known.bond = bond;
}

}  // namespace mullion::detail
