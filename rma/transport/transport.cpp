// The transport's set-up, its requests and its end. sending.cpp and receiving.cpp move the messages.
#include "rma/transport/transport.hpp"

#include <algorithm>
#include <thread>

#include "rma/mpi/progress.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

[[gnu::flatten]] bool TransportRequest::test_unfinished() {
  const auto lock = transport_->guard();
  if (!transport_->test(*transfer_)) return false;
  Transfer& finished = *std::exchange(transfer_, nullptr);
  receipt_ = {finished.label, finished.size};
  if (finished.in_mpi && finished.in_mpi->failure) [[unlikely]] {
    const Error failure = *finished.in_mpi->failure;
    transport_->release(finished);
    throw Error{failure};
  }
  transport_->release(finished);
  return true;
}

void TransportRequest::cancel() noexcept {
  if (transfer_ == nullptr) return;
  const auto lock = transport_->guard();
  transport_->cancel(*transfer_);
  detach();
}

bool TransportRequest::retract() {
  if (transfer_ == nullptr) return false;
  const auto lock = transport_->guard();
  const Transfer& transfer = *transfer_;
  const bool is_unwritten = transfer.stage == Transfer::Stage::queued && transfer.number == 0 && transfer.done == 0;
  if (transfer.stage == Transfer::Stage::posted || is_unwritten) return cancel(), true;
  if (transfer.is_send && transfer.mode == SendMode::standard && transfer.stage != Transfer::Stage::moved) {
    TaggedTransport::buffer(*transfer_);
    detach();
  }
  return false;
}

void TransportRequest::detach() noexcept {
  if (transfer_ == nullptr) return;
  const auto lock = transport_->guard();
  transport_->release(*std::exchange(transfer_, nullptr));
}

bool TransportRequest::is_unmatched() const {
  if (transfer_ == nullptr) return false;
  const auto lock = transport_->guard();
  return transfer_->stage == Transfer::Stage::posted;
}

TaggedTransport::TaggedTransport(Communicator own)
    : rank_(rank_in(own.get())), peers_(at(ranks_in(own.get()))), mpi_(std::move(own)) {}

// Buffers that MPI may still use are kept for good.
TaggedTransport::~TaggedTransport() {
  withdraw();
  drop_all();
  for (Transfer* const transfer : in_mpi_) {
    if (!transfer->in_mpi->packet.is_pending() && !transfer->in_mpi->body.is_pending()) release(*transfer);
  }
  while (!spare_.empty()) delete &spare_.erase(*spare_.front());
}

File::Address TaggedTransport::open_inbox(std::vector<int> machine_ranks) {
  const auto lock = guard();
  machine_ranks_ = std::move(machine_ranks);
  if (machine_ranks_.size() == 1) return {};
  for (std::size_t place = 0; place < machine_ranks_.size(); ++place) peer_at(machine_ranks_[place]).place = place;
  writing_peers_.reserve(machine_ranks_.size());
  inbox_ = Inbox{machine_ranks_.size()};
  return inbox_.address();
}

void TaggedTransport::connect(int peer, const File::Address& inbox) {
  const auto lock = guard();
  inboxes_.emplace(peer, inbox);
  peer_at(peer).has_tried_ring = false;
}

TaggedTransport::Peer& TaggedTransport::add_peer(int rank) {
  return *(peers_[at(rank)] = std::make_unique<Peer>(Peer{.rank = rank}));
}

Transfer& TaggedTransport::make_transfer(const Envelope& envelope) {
  if (spare_.empty()) return *new Transfer{envelope};
  --spares_;
  Transfer* const spare = &spare_.erase(*spare_.front());
  std::destroy_at(spare);
  return *new (spare) Transfer{envelope};
}

void TaggedTransport::release(Transfer& transfer) noexcept {
  constexpr std::size_t most_spares = 256;
  if (--transfer.holders > 0) return;
  if (spares_ == most_spares || transfer.in_mpi) return delete &transfer;
  transfer.copy.reset();
  transfer.map.reset();
  spare_.push_front(transfer);
  ++spares_;
}

// For one that is in no queue any more.
void TaggedTransport::finish(Transfer& transfer) noexcept {
  if (!transfer.is_send && transfer.envelope.tag == Tag::program) --open_receives_;
  transfer.stage = Transfer::Stage::moved;
  release(transfer);
}

bool TaggedTransport::test(Transfer& transfer) {
  if (transfer.stage < Transfer::Stage::moved) poll_for(transfer);
  if (transfer.stage == Transfer::Stage::queued && may_buffer(peer_at(transfer.envelope.peer), transfer))
    return buffer(transfer), true;
  if (transfer.stage != Transfer::Stage::moved) return false;
  if (!transfer.in_mpi) return true;
  if (!transfer.has_left_mpi()) return false;
  if (std::exchange(transfer.in_mpi->is_listed, false)) {
    std::erase(in_mpi_, &transfer);
    release(transfer);
  }
  return true;
}

// A receive that has been matched goes on without a buffer. A receiver that has part of a cancelled send waits for
// the rest in vain, but only the team that has cancelled it can be waiting.
void TaggedTransport::cancel(Transfer& transfer) noexcept {
  if (transfer.stage == Transfer::Stage::posted) {
    matcher_.withdraw(transfer);
    finish(transfer);
  } else if (!transfer.is_send && transfer.stage != Transfer::Stage::arrived) {
    if (transfer.in_mpi) transfer.in_mpi->body.finish();
    transfer.room = 0;
  } else if (transfer.is_send && transfer.mode > SendMode::synchronous && transfer.stage < Transfer::Stage::moved) {
    Peer& peer = *peers_[at(transfer.envelope.peer)];
    finish((transfer.stage == Transfer::Stage::queued ? peer.queued : peer.uncleared).erase(transfer));
  }
}

void TaggedTransport::schedule_once() {
  const auto lock = guard();
  if (!is_scheduled_.exchange(true, std::memory_order_relaxed)) schedule();
}

void TaggedTransport::advance_until_closed() {
  const auto lock = guard();
  is_listening_ = true;
  keep_advancing();
}

// Ranks that all send first, around a circle, wait for each other's room. So a rank that waits for room makes some.
bool TaggedTransport::advance() noexcept {
  const std::unique_lock lock{lock_, std::try_to_lock};
  if (!lock) return true;

  // What the program keeps testing is best left to it, or the background thread would keep taking its core.
  if (is_barred_from_mpi() && std::exchange(is_tested_by_program_, false)) return true;
  try {
    poll_rings();
    take_pacing();
    bool has_more = open_receives_ > 0 || is_listening_;
    for (const int rank : machine_ranks_) {
      Peer& peer = peer_at(rank);
      has_more |= !flush(peer) || !peer.uncleared.empty();
    }
    if (!has_more) is_scheduled_.store(false, std::memory_order_relaxed);
    return has_more;
  } catch (...) {  // Nothing is lost, and a request's own test meets the same failure.
    return true;
  }
}

// A later communicator could inherit a message that is still under way, and MPICH over UCX complains of one.
void TaggedTransport::close() {
  constexpr int most_tries = 100;
  withdraw();
  bool is_empty = false;
  for (int tries = 0; tries < most_tries && !is_empty; ++tries) {
    if (tries > 1) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    const std::int64_t balance = mpi_.discard_arrivals();
    sweep_those_in_mpi();
    std::array<std::uint64_t, 2> sums{static_cast<std::uint64_t>(balance), in_mpi_.size()};
    combine_by_mpi(mpi_.communicator(), sums, MPI_SUM);
    is_empty = sums[0] == 0 && sums[1] == 0;
  }
  mpi_.close(is_empty);
  drop_all();
  machine_ranks_.clear();
  inbox_ = {};
}

void TaggedTransport::drop_all() noexcept {
  const auto drop = [this](Transfer& transfer) {
    transfer.stage = Transfer::Stage::dropped;
    release(transfer);
  };
  for (std::unique_ptr<Peer>& peer : peers_) {
    if (!peer) continue;
    for (TransferQueue* const queue : {&peer->queued, &peer->uncleared, &peer->cleared}) {
      while (!queue->empty()) drop(queue->erase(*queue->front()));
    }
    if (peer->filling != nullptr && peer->filling->stage == Transfer::Stage::moving) drop(*peer->filling);
    peer.reset();
  }
  writing_peers_.clear();
  matcher_.clear(drop);
}

}  // namespace mullion::detail
