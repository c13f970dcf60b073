#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "rma/channel/channel.hpp"
#include "rma/channel/slot_pool.hpp"
#include "rma/mpi/handles.hpp"
#include "rma/transport/endpoint.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

/// The front of every message between nodes.
struct alignas(16) MessageHeader {
  /// A message's head is this header and up to so many bytes. More travel as a separate body, straight to their place.
  static constexpr std::size_t most_enclosed = std::size_t{32} << 10U;

  [[nodiscard]] bool has_body() const { return bytes > most_enclosed; }
  [[nodiscard]] std::size_t head_bytes() const { return sizeof(MessageHeader) + (has_body() ? 0 : bytes); }

  CallId call;
  std::uint64_t bytes = 0;
  Contents contents{};
  std::array<std::byte, 6> unused{};
};
static_assert(sizeof(MessageHeader) == PoolGeometry::headroom);

/// Puts the header in front of a slot's bytes, which makes them a message's head.
inline void write_header(const SlotPool::Slot& slot, const MessageHeader& header) {
  std::memcpy(slot.data() - sizeof header, &header, sizeof header);
}

/// What brings a head or a body: a get, or a receive.
struct Inbound {
  bool test() { return get.test() && receive.test(); }

  MpiRequest get{};
  TransportRequest receive{};
};

/// The receiving half of both channels between nodes, which differ only in how a head and a body are moved.
class RemoteChannel : public Channel {
 public:
  /// Nothing is lent: MPI cannot take a send back, so after a failure it would go on reading the program's memory.
  [[nodiscard]] Protocol protocol_for(std::size_t /*bytes*/, const std::byte* /*lendable*/) const final {
    return Protocol::staged;
  }
  bool has_credit(Link link) override;
  const Arrival* peek(Link link, const CallId& call) final;
  bool fetch(Link link, std::byte* into) final;
  void release(Link link) final;
  void abandon() noexcept final;

  /// After a call that failed alone. On return nothing more is written to its buffers.
  void leave_failed_call();

  /// Takes some of what such calls have left over, so that the peer gets its slots back.
  void drop_left_overs_of(int peer);

  /// Whether MPI has done with all that this rank sent, read or not.
  virtual bool sends_finished() = 0;

 protected:
  static constexpr std::size_t credits = 4;

  RemoteChannel(int ranks, Monitor& monitor) : monitor_(monitor), links_(Link{ranks}.index()) {}

  Ticket next_ticket(Link link) { return ++links_[link.index()].sent; }

  /// Whether start_letter() may be called.
  virtual bool can_start_head(Link link, Ticket ticket) = 0;
  virtual Inbound start_head(Link link, Ticket ticket, std::span<std::byte> into) = 0;
  virtual Inbound start_body(Link link, Ticket ticket, std::span<std::byte> into) = 0;
  virtual void acknowledge(Link link) = 0;

  /// Has dependent_peer() pass over all that has been sent so far.
  virtual void stop_awaiting_readers() = 0;

 private:
  enum class Stage : std::uint8_t { head, opened, body };

  struct Inbox {
    Stage stage = Stage::head;
    Inbound request;
    Arrival arrival;
    std::vector<std::byte> bin;  // for a body that is left over
    struct {
      MessageHeader header;
      std::array<std::byte, MessageHeader::most_enclosed> enclosed;
    } head;
  };

  struct Ends {
    Ticket sent = 0;
    Ticket received = 0;
    std::unique_ptr<Inbox> inbox;  // only while a message is awaited or open
  };

  Inbox* open_next(Link link);

  Monitor& monitor_;
  std::vector<Ends> links_;
  std::vector<std::unique_ptr<Inbox>> spare_inboxes_;
};

}  // namespace mullion::detail
