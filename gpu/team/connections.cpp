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

unsigned blocks_of(const TeamContext& context) {
  return static_cast<unsigned>(context.settings.gpu_blocks.value_or(usual_gpu_blocks));
}

std::size_t table_bytes(const TeamContext& context) {
  return at(context.size()) * fifo_lanes * blocks_of(context) * sizeof(Fifo);
}

}  // namespace

Connections::Connections(TeamContext& context, Device device)
    : context_(context),
      device_(device),
      table_memory_(gpu_runtime().take_on(device, table_bytes(context))),
      table_{reinterpret_cast<Fifo*>(table_memory_.get()), blocks_of(context), usual_simple_slot_bytes},
      relay_(context, device, table_) {
  gpu_runtime().zero(device, {table_memory_.get(), table_bytes(context)});
}

// It answers any rank meanwhile, so ranks that connect around a ring do not wait for each other.
void Connections::connect(std::span<const int> peers) {
  const auto is_open = [&](int peer) {
    return peer == context_.rank() || (peers_.contains(peer) && peers_[peer].fifo_kind);
  };
  if (std::ranges::all_of(peers, is_open)) return;
  const UsingDevice in_use{device_};
  for (const int peer : peers) {
    if (is_open(peer)) continue;
    context_.shape.same_node(peer, context_.rank()) ? void(offer_to(peer)) : open(peer, FifoKind::relay);
  }
  const auto start = std::chrono::steady_clock::now();
  wait_out([&] {
    read_handshakes();
    const auto awaited = std::ranges::find_if_not(peers, is_open);
    if (awaited == peers.end()) return true;
    context_.monitor.inspect_wait_for_message("connect its GPU to that of", *awaited,
                                              std::chrono::steady_clock::now() - start, Monitor::Timeout::heeded);
    return false;
  });
}

Slicing Connections::slicing_for(FifoKind fifo_kind) const {
  return {fifo_kind, context_.settings.gpu_protocol.value_or(GpuProtocol::automatic), table_};
}

Slicing Connections::slicing_to(int peer) const {
  return slicing_for(peer == context_.rank() ? FifoKind::lines : peers_.at(peer).fifo_kind.value_or(FifoKind::relay));
}

const Connections::Slicings& Connections::connect_nodes() {
  if (slicings_) return *slicings_;
  const std::span<const int> neighbours = context_.shape.node_ranks(context_.rank());
  connect(neighbours);
  FifoKind worst = FifoKind::lines;
  for (const int peer : neighbours) worst = std::min(worst, slicing_to(peer).fifo_kind);
  worst = static_cast<FifoKind>(minimum(context_, static_cast<std::uint64_t>(worst)));
  return slicings_.emplace(
      Slicings{slicing_for(context_.shape.nodes() > 1 ? FifoKind::relay : worst), slicing_for(worst)});
}

void Connections::disconnect() noexcept {
  relay_.cancel_receives();
  for (auto& [rank, peer] : peers_) peer.their_mailbox.reset();
}

void Connections::tell(int peer, const Handshake& handshake) {
  outbox_.send(context_.endpoint, peer, connection_tag, {bytes_in(handshake)});
}

Connections::Peer& Connections::offer_to(int peer) {
  const auto [entry, is_new] = peers_.try_emplace(peer);
  if (!is_new) return entry->second;
  try {
    entry->second.own_mailbox = gpu_runtime().allocate_shareable(device_, Mailbox{table_}.bytes());
  } catch (const Error&) {  // Then the hosts relay.
  }
  tell(peer, {context_.rank(), true, ipc_handle_of(entry->second.own_mailbox.get()), bus_id_of(device_)});
  return entry->second;
}

void Connections::read_handshakes() {
  for (Handshake handshake; context_.endpoint.try_receive(connection_tag, writable_bytes_in(handshake));) {
    Peer& peer = offer_to(handshake.rank);
    if (!handshake.is_offer) {
      open(handshake.rank, std::min(peer.verdict, handshake.verdict));
      continue;
    }
    peer.their_mailbox = map_peer_memory(handshake.ipc_handle);
    if (peer.their_mailbox)
      peer.verdict = delivers_whole_lines(device_, handshake.bus_id) ? FifoKind::lines : FifoKind::words;
    tell(handshake.rank, {.rank = context_.rank(), .is_offer = false, .verdict = peer.verdict});
  }
  outbox_.empty();
}

void Connections::open(int peer, FifoKind fifo_kind) {
  Peer& known = peers_[peer];
  const std::vector<Fifo> fifos = fifo_kind == FifoKind::relay
                                      ? relay_.open(peer)
                                      : Mailbox{table_}.join(known.own_mailbox.get(), known.their_mailbox.get());
  gpu_runtime().copy(device_, reinterpret_cast<std::byte*>(table_.at(peer, FifoLane::first, 0)),
                     std::as_bytes(std::span{fifos}));
  known.fifo_kind = fifo_kind;
}

}  // namespace mullion::detail
