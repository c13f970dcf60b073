#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "lib/kernels/adaptive_copy.hpp"
#include "lib/shape.hpp"
#include "rma/channel/channel.hpp"
#include "rma/memory/node_memory.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

/// The channel within a node. A message is one cache line, which the sender writes into the receiver's memory. It holds
/// the bytes, or says where they are: in the sender's slots or regions, or already in the receiver's region.
class SharedChannel final : public Channel {
 public:
  /// What the channel needs of one rank of the node, as this process maps it.
  struct Member {
    std::byte* slots;
    std::byte* flags;  ///< flag_bytes() of zeros
    const Status* status;
  };

  static std::size_t flag_bytes(std::size_t node_size, std::size_t credits);

  /// `credits` is a power of two.
  SharedChannel(int rank, const Shape& shape, std::span<const Member> members, std::size_t credits,
                const NodeMemory& heap, Monitor& monitor);

  [[nodiscard]] Protocol protocol_for(std::size_t bytes, const std::byte* lendable) const override;
  bool has_credit(Link link) override;
  Ticket send(Link link, const Payload& payload, const CallId& call) override;
  bool is_consumed(Link link, Ticket ticket) override;
  const Arrival* peek(Link link, const CallId& call) override;
  bool fetch(Link /*link*/, std::byte* /*into*/) override { return true; }
  void release(Link link) override;
  std::optional<int> dependent_peer() override { return std::nullopt; }
  void abandon() noexcept override;
  void invite(Link link, std::span<std::byte> block, const CallId& call) override;
  bool has_answered(Link link, const CallId& call) override;
  std::optional<Ticket> try_put(Link link, const Payload& payload, const PutTarget& target,
                                const CallId& call) override;

  /// After a read of the peer's region. A lender that has thrown may already have changed what it lent.
  void check_lender(Link link) {
    if (ends_of(link).peer.status->is_broken()) monitor_.check();
  }

  /// The write of try_put() without its message.
  bool write_invited(Link link, std::span<const std::byte> bytes, const PutTarget& target);

 private:
  enum class Place : std::uint8_t { header, senders_slot, senders_region, receivers_region };

  struct alignas(cache_line) Header {
    std::atomic<std::uint32_t> ticket;  // the low bits, like the next
    std::uint32_t call;
    std::uint64_t digest;
    Contents contents;
    Place place;
    std::uint8_t segment;
    std::uint32_t bytes;
    union {
      std::size_t offset;
      std::array<std::byte, 40> enclosed;
    };
  };
  static_assert(sizeof(Header) == cache_line);

  /// One rank's flags for one link. The peer writes them all. The envelopes follow.
  struct Flags {
    alignas(flag_spacing) std::atomic<Ticket> consumed;
    alignas(flag_spacing) std::atomic<std::uint64_t> answered_digest;
    std::atomic<bool> invited;
    HeapAddress invited_to;
    std::size_t invited_bytes;
    alignas(cache_line) std::atomic<bool> is_putting;
  };

  struct Ends {
    Header* outgoing;
    const Header* incoming;
    Flags* theirs;
    const Flags* mine;
    Member peer;
    Ticket sent = 0;
    Ticket known_consumed = 0;
    Ticket known_dropped = 0;  // The peer will not read these, if it has not yet.
    std::uint64_t misses = 0;
    Ticket received = 0;
    Arrival arrival{};
    bool borrowed = false;
  };

  Ends& ends_of(Link link) { return links_[Link{shape_.local_rank(link.peer), link.lane}.index()]; }

  static bool has_read(Ends& ends, Ticket ticket);
  bool has_dropped(Ends& ends, Ticket ticket) const;
  Ticket post(Ends& ends, const Payload& payload, Place place, HeapAddress address, const CallId& call) const;

  const Shape& shape_;
  const NodeMemory& heap_;
  Monitor& monitor_;
  const std::byte* own_slots_;
  int local_rank_;
  std::size_t credits_;
  std::vector<Ends> links_;
  AdaptiveCopy putter_;  // of its own, since outputs are in other caches than slots
};

}  // namespace mullion::detail
