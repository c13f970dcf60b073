#pragma once

#include <list>

#include "rma/channel/remote_channel.hpp"
#include "rma/transport/endpoint.hpp"

namespace mullion::detail {

/// The channel over the team's transport. It needs no window, and so works on every MPI.
class MessageChannel final : public RemoteChannel {
 public:
  MessageChannel(const Endpoint& endpoint, Monitor& monitor)
      : RemoteChannel(endpoint.size(), monitor), endpoint_(endpoint) {}

  Ticket send(Link link, const Payload& payload, const CallId& call) override;
  bool is_consumed(Link link, Ticket ticket) override;
  std::optional<int> dependent_peer() override;
  bool sends_finished() override;

 private:
  struct PendingSend {
    Link link;
    Ticket ticket = 0;
    bool is_awaited = true;
    TransportRequest head;
    TransportRequest body;
  };

  bool can_start_head(Link /*link*/, Ticket /*ticket*/) override { return true; }
  Inbound start_head(Link link, Ticket ticket, std::span<std::byte> into) override;
  Inbound start_body(Link link, Ticket ticket, std::span<std::byte> into) override;
  void acknowledge(Link /*link*/) override {}
  void stop_awaiting_readers() override;

  /// Retires the chosen departures, up to the first that has not finished. True if there is none.
  template <class Choose>
  bool retire(Choose choose);

  const Endpoint& endpoint_;
  std::list<PendingSend> under_way_;
  std::list<PendingSend> spare_;
};

}  // namespace mullion::detail
