#pragma once

#include <map>
#include <vector>

#include "rma/channel/channel.hpp"
#include "rma/channel/exposed/exposure.hpp"
#include "rma/channel/shared_channel.hpp"
#include "rma/memory/heap.hpp"

namespace mullion::detail {

/// The channel of the one-sided algorithms. Data goes straight from one of the program's buffers to another, by a put
/// or a get, and only short headers go as messages. It has one lane and no slots. What cannot be exposed is
/// copied and sent.
class ExposedChannel final : public Channel {
 public:
  ExposedChannel(TeamContext& context, const Heap& heap) : context_(context), heap_(heap) {}

  /// Collective. Without it, only regions on one node are reached in place.
  void open_window() { window_.open(context_); }

  /// From now on, reaches the regions of this node's ranks by loads and stores.
  void use_node_memory(SharedChannel& near) { near_ = &near; }

  /// Collective, and all ranks must have arrived.
  void close();

  /// Exposes the buffers that do not lie in regions. Any thread may call it.
  Exposure expose(BufferPair buffers);

  /// A call holds `exposure` from begin() until end() or abandon().
  void begin(Exposure exposure) { exposure_ = std::move(exposure); }
  void end() { exposure_.reset(); }

  /// Reads headers, and does all puts and gets that were asked for since the last time, together. True if there were
  /// any.
  bool work();

  [[nodiscard]] Protocol protocol_for(std::size_t bytes, const std::byte* lendable) const override;
  bool has_credit(Link link) override;
  Ticket send(Link link, const Payload& payload, const CallId& call) override;
  bool is_consumed(Link link, Ticket ticket) override { return peers_[link.peer].consumed >= ticket; }
  void invite(Link link, std::span<std::byte> block, const CallId& call) override;
  bool has_answered(Link link, const CallId& call) override;
  std::optional<Ticket> try_put(Link link, const Payload& payload, const PutTarget& target,
                                const CallId& call) override;
  const Arrival* peek(Link link, const CallId& call) override;
  bool fetch(Link link, std::byte* into) override;
  void release(Link link) override;
  std::optional<int> dependent_peer() override;
  void abandon() noexcept override;

 private:
  /// Where some bytes are.
  struct Position {
    enum class Place : std::uint32_t { nowhere, mapped_region, region_window, exposure_window, delivered };

    Place place = Place::nowhere;
    std::uint32_t segment = 0;
    std::size_t offset = 0;  // once delivered, in the invited block
    std::size_t bytes = 0;
    std::size_t counter = 0;
  };

  struct Header {
    enum class Kind : std::uint8_t { payload, invitation, receipt };

    Kind kind = Kind::payload;
    Contents contents{};
    std::uint8_t unused = 0;
    int rank = 0;
    Ticket ticket = 0;
    Position position{};
    CallId call{};
  };

  enum class Fetch : std::uint8_t { not_begun, by_get, by_message, done };

  struct Peer {
    Ticket sent = 0;
    Ticket consumed = 0;
    Ticket received = 0;
    std::map<Ticket, Header> payloads;  // a put's header may be overtaken
    Header invitation;
    std::byte* invited_block = nullptr;
    Arrival arrival;
    Fetch fetch = Fetch::not_begun;
    TransportRequest copy;
  };

  /// One put or get.
  struct Access {
    int peer = 0;
    Position position{};
    std::byte* into = nullptr;
    const std::byte* from = nullptr;
    Header message{};  // of a put
    WordUpdate update{};
    MpiRequest request{};
    bool is_counted = false;  // by the owner
    bool is_granted = false;
  };

  [[nodiscard]] bool is_near(int peer) const {
    return near_ != nullptr && context_.shape.same_node(peer, context_.rank());
  }
  void break_off(Access& access) noexcept;
  [[nodiscard]] bool all_reach_in_region(std::span<const std::byte> bytes) const;
  [[nodiscard]] Position position_of(std::span<const std::byte> bytes, int peer) const;
  [[nodiscard]] const Window& window_of(const Position& position) const;
  void post(int peer, Header header);
  bool read_headers();
  void make_accesses(std::span<Access> accesses);

  TeamContext& context_;
  const Heap& heap_;
  SharedChannel* near_ = nullptr;
  ExposureWindow window_;
  std::optional<Exposure> exposure_;  // during a call
  SendQueue outbox_;
  std::map<int, Peer> peers_;
  std::vector<Access> accesses_;
};

}  // namespace mullion::detail
