#pragma once

#include <array>
#include <atomic>
#include <list>
#include <vector>

#include "rma/channel/remote_channel.hpp"
#include "rma/mpi/window.hpp"
#include "rma/transport/endpoint.hpp"

namespace mullion::detail {

/// The channel over a window. The sender stages a head in one of its slots and rings a doorbell, one word in the
/// receiver's memory that names the slot. The receiver gets the head and adds one to the sender's receipts.
/// Every call is request-based, because a flush to a rank that never arrives could not time out.
class RmaChannel final : public RemoteChannel {
 public:
  static std::size_t flag_bytes(int ranks) { return Link{ranks}.index() * sizeof(Flags); }

  /// On every rank the window starts with the slots, at most 4 MiB of them, and has flag_bytes() of zeros at
  /// `flags_offset`.
  RmaChannel(const Endpoint& endpoint, const Window& window, std::byte* base, std::size_t flags_offset,
             Monitor& monitor);

  bool has_credit(Link link) override { return has_room() && RemoteChannel::has_credit(link); }
  Ticket send(Link link, const Payload& payload, const CallId& call) override;
  bool is_consumed(Link link, Ticket ticket) override;
  std::optional<int> dependent_peer() override;

  /// Whether all of this rank's updates have reached their targets.
  bool sends_finished() override;

 private:
  struct Doorbell {
    std::uint32_t head_bytes;
    std::uint16_t line;    // the cache line of the window at which the head starts
    std::uint16_t ticket;  // the low bits: enough to tell this ring from the last
  };

  /// One rank's flags for one link. The peer writes them all.
  struct Flags {
    std::array<std::atomic<std::uint64_t>, credits> doorbells;
    std::atomic<Ticket> consumed;
  };

  struct Update {
    int peer = 0;
    WordUpdate word;
    MpiRequest request;
  };

  bool can_start_head(Link link, Ticket ticket) override;
  Inbound start_head(Link link, Ticket ticket, std::span<std::byte> into) override;
  Inbound start_body(Link link, Ticket ticket, std::span<std::byte> into) override;
  void acknowledge(Link link) override;
  void stop_awaiting_readers() override { unfetched_.clear(); }

  [[nodiscard]] Flags& flags_of(Link link) const;
  [[nodiscard]] Doorbell doorbell_of(Link link, Ticket ticket) const;
  void update(Link link, std::size_t offset_in_flags, WordUpdate word);
  bool has_room();
  void progress();

  int rank_;
  const Window& window_;
  std::byte* base_;
  std::size_t flags_offset_;
  std::list<Update> under_way_;
  std::list<Update> spare_;
  std::vector<std::pair<Link, Ticket>> unfetched_;
};

}  // namespace mullion::detail
