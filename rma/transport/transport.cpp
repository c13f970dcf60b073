// The transport's set-up, its requests and its end. sending.cpp and receiving.cpp move the messages.
#include "rma/transport/transport.hpp"

#include <algorithm>
#include <thread>

#include "lib/immortal.hpp"
#include "lib/shape.hpp"
#include "rma/transport/transfer.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

bool TransportRequest::test() {
  if (!transfer_) return true;
  if (!transport_->test(*transfer_)) return false;
  const std::shared_ptr<Transfer> finished = std::move(transfer_);
  if (finished->failure) throw Error{*finished->failure};
  label_ = finished->header.label;
  return true;
}

void TransportRequest::cancel() noexcept {
  if (transfer_) transport_->cancel(*std::exchange(transfer_, nullptr));
}

TaggedTransport::TaggedTransport(Communicator own)
    : rank_(rank_in(own.get())), mpi_(std::move(own)), peers_(at(ranks_in(mpi_.communicator()))) {}

// Buffers that MPI may still use are kept for good.
TaggedTransport::~TaggedTransport() {
  withdraw();
  for (const Shared& transfer : in_mpi_) {
    if (transfer->packet.is_pending() || transfer->body.is_pending()) std::ignore = new (std::nothrow) Shared{transfer};
  }
}

File::Address TaggedTransport::open_inbox(std::vector<int> machine_ranks) {
  const auto lock = guard();
  machine_ranks_ = std::move(machine_ranks);
  if (machine_ranks_.size() == 1) return {};
  for (std::size_t place = 0; place < machine_ranks_.size(); ++place) peer_at(machine_ranks_[place]).place = place;
  inbox_ = Inbox{machine_ranks_.size()};
  return inbox_.address();
}

void TaggedTransport::connect(int peer, const File::Address& inbox) {
  const auto lock = guard();
  inboxes_.emplace(peer, inbox);
  peer_at(peer).has_tried_ring = false;
}

TaggedTransport::Peer& TaggedTransport::peer_at(int rank) {
  std::unique_ptr<Peer>& peer = peers_[at(rank)];
  if (!peer) peer = std::make_unique<Peer>();
  return *peer;
}

bool TaggedTransport::test(Transfer& transfer) {
  const auto lock = guard();
  if (transfer.stage != Transfer::Stage::moved) {
    flush(peer_at(transfer.peer));
    poll_for(transfer);
  }
  if (transfer.stage != Transfer::Stage::moved || !transfer.has_left_mpi()) return false;
  std::erase_if(in_mpi_, [&](const Shared& held) { return held.get() == &transfer; });
  return true;
}

// A receive that has been matched goes on without a buffer. A receiver that has part of a cancelled send waits for
// the rest in vain, but only the team that has cancelled it can be waiting.
void TaggedTransport::cancel(Transfer& transfer) noexcept {
  const auto lock = guard();
  if (!peers_[at(transfer.peer)]) return;
  Peer& peer = *peers_[at(transfer.peer)];
  const auto is_it = [&](const Shared& other) { return other.get() == &transfer; };
  if (!transfer.is_send) {
    std::erase_if(peer.posted, is_it);
    transfer.body.finish();
    transfer.bytes = {};
  } else if (transfer.mode > SendMode::synchronous) {
    peer.queued.remove_if(is_it);
    peer.uncleared.remove_if(is_it);
  }
}

// Ranks that all send first, around a circle, wait for each other's room. So a rank that waits for room makes some.
bool TaggedTransport::advance() noexcept {
  const auto lock = guard();
  bool has_sends_left = false;
  try {
    poll_rings();
    for (const int rank : machine_ranks_) {
      Peer& peer = peer_at(rank);
      has_sends_left |= !flush(peer) || !peer.uncleared.empty();
    }
  } catch (...) {  // Nothing is lost, and a request's own test meets the same failure.
    return true;
  }
  return has_sends_left;
}

// A later communicator could inherit a message that is still under way, and MPICH over UCX complains of one.
void TaggedTransport::close() {
  constexpr int most_tries = 100;
  withdraw();
  bool is_empty = false;
  for (int tries = 0; tries < most_tries && !is_empty; ++tries) {
    if (tries > 1) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    const std::int64_t balance = mpi_.discard_arrivals();
    std::erase_if(in_mpi_, [](const Shared& transfer) { return transfer->has_left_mpi(); });
    std::array<std::uint64_t, 2> sums{static_cast<std::uint64_t>(balance), in_mpi_.size()};
    combine_by_mpi(mpi_.communicator(), sums, MPI_SUM);
    is_empty = sums[0] == 0 && sums[1] == 0;
  }
  mpi_.close(is_empty);
  unexpected_.clear();
  machine_ranks_.clear();
  for (std::unique_ptr<Peer>& peer : peers_) peer.reset();
  inbox_ = {};
}

}  // namespace mullion::detail
