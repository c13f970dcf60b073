#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "lib/system/spin_lock.hpp"
#include "rma/memory/node_memory.hpp"
#include "rma/transport/matcher.hpp"
#include "rma/transport/mpi_link.hpp"
#include "rma/transport/ring.hpp"
#include "rma/watch/pending_work.hpp"

namespace mullion::detail {

// In these two, a map needs a ring. With one, `bytes` is its origin and the size of its packed form. The map is copied.

struct Outgoing {
  std::span<const std::byte> bytes;  ///< less than 2 GiB, unless the tag is Tag::program
  SendMode mode = SendMode::buffered;
  std::uint64_t label = 0;
  std::shared_ptr<std::byte> owner{};  ///< of bytes that go by MPI, which is then kept for as long as they are needed
  const TypeMap* map = nullptr;
};

struct Incoming {
  std::span<std::byte> bytes;
  LabelPattern pattern{};
  const TypeMap* map = nullptr;
  bool needs_label = false;  ///< A message whose label is not the pattern's is received, but not written.
};

/// What a receiver learns of a message.
struct Receipt {
  std::uint64_t label = 0;
  std::size_t bytes = 0;
};

class TaggedTransport;

/// A send or a receive. Dropping an unfinished one cancels it, except for a send that has a copy or that MPI has begun.
class TransportRequest {
 public:
  TransportRequest() = default;
  TransportRequest(TransportRequest&& other) noexcept
      : transport_(other.transport_), transfer_(std::exchange(other.transfer_, nullptr)), receipt_(other.receipt_) {}
  TransportRequest& operator=(TransportRequest&& other) noexcept {
    std::swap(transport_, other.transport_);
    std::swap(transfer_, other.transfer_);
    std::swap(receipt_, other.receipt_);
    return *this;
  }
  ~TransportRequest() {
    if (transfer_ != nullptr) cancel();
  }

  /// Whether it has finished. One that has failed throws once, and then counts as finished.
  bool test() { return transfer_ == nullptr || test_unfinished(); }

  /// Returns once a receive will write no more.
  void cancel() noexcept;

  /// Cancels it if the other end knows nothing of it yet, and returns whether it did. Otherwise a standard send
  /// finishes, with a copy.
  bool retract();

  /// Lets it go on without a request.
  void detach() noexcept;

  /// Whether it is a receive that no message has matched.
  [[nodiscard]] bool is_unmatched() const;

  /// Once a receive has finished.
  [[nodiscard]] const Receipt& receipt() const { return receipt_; }
  [[nodiscard]] std::uint64_t label() const { return receipt_.label; }

 private:
  friend TaggedTransport;

  TransportRequest(TaggedTransport& transport, Transfer& transfer) : transport_(&transport), transfer_(&transfer) {
    ++transfer.holders;
  }
  bool test_unfinished();

  TaggedTransport* transport_ = nullptr;
  Transfer* transfer_ = nullptr;
  Receipt receipt_;
};

/// Ordered, tagged messages between any two ranks of one communicator: by a ring within a node, and by MPI otherwise.
/// All teams made from one communicator share it, each under a context of its own, so that a team needs no MPI object.
/// A message that nobody has asked for yet is moved to the heap if it is in the way, and so a stalled context never
/// holds up another. Any thread may call it.
class TaggedTransport final : public PendingWork {
 public:
  explicit TaggedTransport(Communicator own);
  TaggedTransport(const TaggedTransport&) = delete;
  TaggedTransport& operator=(const TaggedTransport&) = delete;
  ~TaggedTransport() override;

  [[nodiscard]] const MpiLink& mpi() const { return mpi_; }

  /// Makes the rings in which the ranks of this machine may write to this one, and returns their address.
  File::Address open_inbox(std::vector<int> machine_ranks);

  /// From now on, messages to `peer` go into its inbox, if that can be mapped.
  void connect(int peer, const File::Address& inbox);

  /// Whether all of a peer's messages go by MPI. Both ends know that alike.
  [[nodiscard]] bool is_far(int peer) const { return peer != rank_ && !inboxes_.contains(peer); }

  /// Whether this rank can write to the inbox of `peer`.
  [[nodiscard]] bool has_ring_to(int peer) {
    const auto lock = guard();
    return peer == rank_ || writer_to(peer_at(peer)) != nullptr;
  }

  /// From now on the background thread may use it too, at any thread level.
  void admit_background_thread() {
    if (!has_threads_) has_threads_ = true;
    allow_in_background();
  }

  /// From now on, the receiver of a long message with Tag::program reads it in place if it lies in `memory`. That
  /// numbers the ranks as this does.
  void lend(const NodeMemory& memory) { lendable_ = &memory; }

  /// For a rank with an inbox. Its peers ring this when they need advance() to be called.
  [[nodiscard]] Doorbell& doorbell() const { return inbox_.doorbell(); }

  /// No other thread matches a message while this is held.
  [[nodiscard]] std::unique_lock<RecursiveSpinLock> guard() {
    return has_threads_ ? std::unique_lock{lock_} : std::unique_lock<RecursiveSpinLock>{};
  }

  TransportRequest send(const Envelope& to, const Outgoing& message);

  /// A message that is too long is received but not written, or with Tag::program is cut short. `into` may be GPU
  /// memory only if MPI will write it: for a direct send, or for more than MpiLink::most_enclosed from a far peer.
  TransportRequest receive(const Envelope& from, const Incoming& into);

  /// Has every wait, and the background thread, advance it until its sends, and its receives with
  /// Tag::program, have finished. A send does that by itself.
  void keep_advancing() {
    if (!is_scheduled_.load(std::memory_order_relaxed)) schedule_once();
  }

  /// For a rank whose doorbell nobody hears any more.
  void advance_until_closed();

  [[nodiscard]] bool is_scheduled() const { return is_scheduled_.load(std::memory_order_relaxed); }

  /// The message with Tag::program that a receive would match now, if there is one.
  std::optional<Receipt> probe(const Envelope& from, LabelPattern pattern);

  /// The same, among those that have already been taken from the rings.
  bool has_unmatched(const Envelope& from, LabelPattern pattern) {
    const auto lock = guard();
    return matcher_.message_for(from, pattern) != nullptr;
  }

  /// Takes that message out of matching, until resume(). The caller holds guard() since its probe.
  TransportRequest claim(const Envelope& from, LabelPattern pattern);
  void resume(TransportRequest& claimed, const Incoming& into);

  /// Asks `senders`, which have rings to this rank, to send it no more of a context's messages with Tag::program. Their
  /// background threads answer. It returns once all have, and so every such message has arrived. It calls no MPI
  /// meanwhile.
  void stop_senders(std::uint64_t context_id, std::span<const int> senders);

  /// Whether `receiver`, which may be this rank, has asked that. It changes only under guard().
  [[nodiscard]] bool is_stopped_by(int receiver, std::uint64_t context_id) {
    if (!has_stops_.load(std::memory_order_relaxed)) return false;
    const auto lock = guard();
    return stops_.contains({context_id, receiver});
  }

  /// A context's oldest messages with Tag::program that no receive has matched.
  std::vector<Receipt> unmatched_in(std::uint64_t context_id, std::size_t most);

  /// Receives a buffered message of at most MpiLink::most_enclosed from any peer, if there is one.
  bool try_receive(std::uint64_t context_id, Tag tag, std::span<std::byte> into);

  /// Takes in all that has arrived, and drops the messages of `context` that no receive has matched, but for those
  /// with Tag::closing.
  void discard_arrivals(std::uint64_t context_id);

  /// Drops what is left of a context's messages, and those that are still to come.
  void close_context(std::uint64_t context_id) noexcept;

  /// Collective, once no rank needs a message any more. Frees the communicator.
  void close();

  bool advance() noexcept override;

  std::atomic<int> unended_subteams{0};  ///< While there are any, it cannot be closed.

 private:
  friend TransportRequest;

  struct Peer {
    int rank = 0;
    bool has_tried_ring = false;
    bool is_stopping = false;  // It has yet to answer stop_senders().
    std::uint16_t last_serial = 0;
    std::unique_ptr<RingWriter> writer{};
    std::optional<RingReader> reader{};
    TransferQueue queued{};       // for room in the ring
    TransferQueue uncleared{};    // sends that await their clear_to_send
    TransferQueue cleared{};      // receives that await their data
    Transfer* filling = nullptr;  // the receive or message that the next fragment is for

    // Both ends count the messages that want a clear_to_send, which names one by that number.
    std::uint64_t handshakes_asked = 0;
    std::uint64_t handshakes_heard = 0;

    std::optional<std::size_t> place{};    // among this machine's ranks
    std::uint64_t sends = 0;               // of borrowed bytes, by MPI
    std::uint64_t looks_without_room = 0;  // since the last write
    std::int64_t unpaced_bytes = 0;        // see may_buffer()
    TransportRequest pacing{};
  };

  // In transport.cpp.
  Peer& peer_at(int rank) { return peers_[at(rank)] ? *peers_[at(rank)] : add_peer(rank); }
  Peer& add_peer(int rank);
  Transfer& make_transfer(const Envelope& envelope);
  TransportRequest make_send(const Envelope& to);
  void release(Transfer& transfer) noexcept;
  void finish(Transfer& transfer) noexcept;
  bool test(Transfer& transfer);
  void cancel(Transfer& transfer) noexcept;
  void schedule_once();
  void drop_all() noexcept;

  // In sending.cpp.
  RingWriter* writer_to(Peer& peer) { return peer.has_tried_ring ? peer.writer.get() : open_writer(peer); }
  RingWriter* open_writer(Peer& peer);
  TransportRequest send_with_state(Peer& peer, const Envelope& to, const Outgoing& message, PacketHeader::Kind kind,
                                   std::size_t done);
  std::uint16_t free_serial(Peer& peer);
  void send_by_mpi(Transfer& transfer);
  Transfer& make_note(const Envelope& to, PacketHeader::Kind kind);
  void send_clearance(Peer& peer, const Envelope& message, std::uint64_t handshake, bool has_read);
  void hear_clearance(Peer& peer, const PacketHeader& header);
  [[nodiscard]] Announcement announcement_of(const Transfer& send) const;
  bool flush(Peer& peer);
  static void buffer(Transfer& send);
  bool may_buffer(Peer& peer, const Transfer& send);
  Transfer::InMpi& hold_for_mpi(Transfer& transfer);
  void sweep_those_in_mpi() noexcept;

  // In stopping.cpp.
  bool have_senders_stopped();
  void note_stop(int receiver, std::uint64_t context_id);
  void hear_stop(Peer& peer, const PacketHeader& header);

  // In receiving.cpp.
  template <class Done>
  void poll(Peer& peer, Done done);
  template <class Done>
  void poll_mpi(int rank, Tag tag, Done done);
  template <class Done>
  void poll_rings(Done done);
  void poll_rings();
  void poll_for(Transfer& transfer);
  void find_new_readers();
  void take_pacing();
  void deliver(Peer& peer, const Packet& packet);
  void hear_message(Peer& peer, const Packet& packet);
  void fill(Peer& peer, Transfer& transfer, std::span<const std::byte> payload);
  void ask_for(Peer& peer, Transfer& receive, std::uint64_t handshake);
  [[nodiscard]] bool read_in_place(const Peer& peer, const Transfer& receive) const;
  void await_bytes(Peer& peer, Transfer& receive) noexcept;
  void accept(Transfer& message, const Incoming& into);
  void discard(std::uint64_t context_id, std::optional<Tag> spared);
  [[nodiscard]] bool is_closed(std::uint64_t context_id) const {
    return closed_[context_id % closed_.size()] == context_id;
  }

  bool has_threads_ = mpi_allows_threads();
  const int rank_;
  const NodeMemory* lendable_ = nullptr;
  std::vector<int> machine_ranks_;
  std::map<int, File::Address> inboxes_;

  // For all below. Recursive, since MPI's progress may run ROMIO, which starts nonblocking collectives.
  RecursiveSpinLock lock_;
  std::atomic<bool> is_scheduled_{false};
  std::atomic<bool> has_stops_{false};
  bool is_listening_ = false;          // see advance_until_closed()
  bool is_tested_by_program_ = false;  // since the background thread's last turn
  std::int64_t open_receives_ = 0;     // with Tag::program
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> writing_peers_;  // those with a reader
  std::size_t next_turn_ = 0;         // among those
  std::uint64_t advances_ = 0;
  TransferQueue spare_;
  std::size_t spares_ = 0;
  MpiLink mpi_;
  Inbox inbox_;
  std::vector<Transfer*> in_mpi_;  // whose buffers MPI may be using
  Matcher matcher_;
  std::set<std::pair<std::uint64_t, int>> stops_;  // contexts, and who has stopped their senders
  std::array<std::uint64_t, 1024> closed_{};       // recent contexts, each in the place that its id picks
};

}  // namespace mullion::detail
