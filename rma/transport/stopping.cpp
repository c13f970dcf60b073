// How a rank has its senders leave their rings alone, in one context, so that it can receive by MPI in their order.
#include <thread>

#include "rma/transport/transport.hpp"

namespace mullion::detail {

void TaggedTransport::stop_senders(std::uint64_t context_id, std::span<const int> senders) {
  const auto lock = guard();
  note_stop(rank_, context_id);
  for (const int sender : senders) {
    Peer& peer = peer_at(sender);
    if (sender == rank_ || peer.is_stopping) continue;
    peer.queued.push_back(make_note({context_id, sender, Tag::program}, PacketKind::stop));
    peer.is_stopping = true;
  }
  while (!have_senders_stopped()) std::this_thread::yield();
}

// A sender may go back to sleep before its ring has had room for the question, so it is rung until it answers.
bool TaggedTransport::have_senders_stopped() {
  poll_rings();
  bool have_all = true;
  for (const int rank : machine_ranks_) {
    Peer& peer = peer_at(rank);
    if (!peer.is_stopping) continue;
    flush(peer);
    peer.writer->doorbell().ring_as_peer();
    have_all = false;
  }
  return have_all;
}

void TaggedTransport::note_stop(int receiver, std::uint64_t context_id) {
  stops_.emplace(context_id, receiver);
  has_stops_.store(true, std::memory_order_relaxed);
}

[[gnu::noinline]] void TaggedTransport::hear_stop(Peer& peer, const PacketHeader& header) {
  if (header.kind == PacketKind::stopped) {
    peer.is_stopping = false;
    return;
  }
  if (!is_closed(header.context_id)) note_stop(peer.rank, header.context_id);
  peer.queued.push_back(make_note({header.context_id, peer.rank, Tag::program}, PacketKind::stopped));
  if (!flush(peer)) keep_advancing();
}

}  // namespace mullion::detail
