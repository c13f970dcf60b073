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
  Connections(Roster& roster, Device device);

  [[nodiscard]] const FifoTable& table() const { return table_; }
  [[nodiscard]] Relay& relay() { return relay_; }

  /// Waits until those of the `peers` that are on this node call it too, for any rank.
  void connect(std::span<const int> peers);

  /// To one of those, or to this rank.
  [[nodiscard]] Passage passage_to(int peer) const;

  /// Collective the first time, when it connects each node's ranks. The passages that all pairs have, in the team and
  /// within its nodes.
  struct Passages {
    Passage team;
    Passage node;
  };
  const Passages& connect_nodes();

  // As a DeviceAnnex does.
  void disconnect() noexcept;
  bool sends_finished() { return relay_.sends_finished(); }

 private:
  // Each of a pair offers its mailbox, and then says what it made of the other's.
  struct Greeting {
    int rank = 0;
    bool is_offer = true;
    Passport passport{};
    BusId bus_id{};
    Bond verdict = Bond::relay;
  };

  struct Peer {
    DeviceMemory own_mailbox;
    PeerMemory their_mailbox;
    Bond verdict = Bond::relay;
    std::optional<Bond> bond;
  };

  [[nodiscard]] Passage passage_for(Bond bond) const;
  void tell(int peer, const Greeting& greeting);
  Peer& offer_to(int peer);
  void read_greetings();
  void open(int peer, Bond bond);

  Roster& roster_;
  Device device_;
  Allotment table_memory_;
  FifoTable table_;
  Relay relay_;
  std::map<int, Peer> peers_;
  std::optional<Passages> passages_;
  SendQueue outbox_;
};

}  // namespace mullion::detail
