#pragma once

#include <map>
#include <optional>
#include <span>

#include "gpu/runtime/vendor.hpp"
#include "gpu/team/relay.hpp"

namespace mullion::detail {

/// A rank's FIFOs, which are made for each peer on first use. One thread at a time calls it.
class Connections {
 public:
  Connections(TeamContext& context, Device device);

  [[nodiscard]] const FifoTable& table() const { return table_; }
  [[nodiscard]] Relay& relay() { return relay_; }

  /// Waits until those of the `peers` that are on this node call it too, for any rank.
  void connect(std::span<const int> peers);

  /// To one of those, or to this rank.
  [[nodiscard]] Slicing slicing_to(int peer) const;

  /// Collective the first time, when it connects each node's ranks. The slicings that all pairs have, in the team and
  /// within its nodes.
  struct Slicings {
    Slicing team;
    Slicing node;
  };
  const Slicings& connect_nodes();

  // As a DeviceAnnex does.
  void disconnect() noexcept;
  bool sends_finished() { return relay_.sends_finished(); }

 private:
  // Each of a pair offers its mailbox, and then says what it made of the other's.
  struct Handshake {
    int rank = 0;
    bool is_offer = true;
    IpcHandle ipc_handle{};
    BusId bus_id{};
    FifoKind verdict = FifoKind::relay;
  };

  struct Peer {
    DeviceMemory own_mailbox;
    PeerMemory their_mailbox;
    FifoKind verdict = FifoKind::relay;
    std::optional<FifoKind> fifo_kind;
  };

  [[nodiscard]] Slicing slicing_for(FifoKind fifo_kind) const;
  void tell(int peer, const Handshake& handshake);
  Peer& offer_to(int peer);
  void read_handshakes();
  void open(int peer, FifoKind fifo_kind);

  TeamContext& context_;
  Device device_;
  PooledMemory table_memory_;
  FifoTable table_;
  Relay relay_;
  std::map<int, Peer> peers_;
  std::optional<Slicings> slicings_;
  SendQueue outbox_;
};

}  // namespace mullion::detail
