#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "rma/channel/channel.hpp"
#include "rma/memory/heap.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

/// The channel within a node. A message is one cache line, which the sender writes into the receiver's memory. It holds
/// the bytes, or says where in the sender's slots or regions they are.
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
  SharedChannel(int rank, const Shape& shape, std::span<const Member> members, std::size_t credits, const Heap& heap,
                Monitor& monitor);

  [[nodiscard]] Carriage carriage_for(std::size_t bytes, const std::byte* lendable) const override;
  bool has_credit(Link link) override;
  Ticket send(Link link, const Parcel& parcel, const CallId& call) override;
  bool is_consumed(Link link, Ticket ticket) override;
  const Arrival* peek(Link link, const CallId& call) override;
  bool fetch(Link /*link*/, std::byte* /*into*/) override { return true; }
  void release(Link link) override;
  std::optional<int> dependent_peer() override { return std::nullopt; }
  void abandon() noexcept override {}

 private:
  struct alignas(cache_line) Envelope {
    std::atomic<Ticket> ticket;
    std::uint64_t digest;
    Form form;
    Carriage carriage;
    std::uint32_t segment;
    union {
      std::size_t offset;
      std::array<std::byte, 40> enclosed;
    };
  };
  static_assert(sizeof(Envelope) == cache_line);

  /// One rank's flags for one link. The peer writes them all. The envelopes follow.
  struct alignas(cache_line) Receipt {
    std::atomic<Ticket> consumed;
  };

  struct Ends {
    Envelope* outgoing;
    const Envelope* incoming;
    Receipt* receipt_for_peer;
    const Receipt* receipt_from_peer;
    Member peer;
    Ticket sent = 0;
    Ticket known_consumed = 0;
    Ticket received = 0;
    Arrival arrival{};
    bool borrowed = false;
  };

  Ends& ends_of(Link link) { return links_[Link{shape_.local_rank(link.peer), link.lane}.index()]; }

  const Shape& shape_;
  const Heap& heap_;
  Monitor& monitor_;
  const std::byte* own_slots_;
  std::size_t credits_;
  std::vector<Ends> links_;
};

}  // namespace mullion::detail
