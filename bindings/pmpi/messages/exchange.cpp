// MPI_Sendrecv and its kin. One end may be near and the other far.
#include "bindings/pmpi/messages/handlers.hpp"

namespace mullion::detail {
namespace {

struct ExchangeRoutes {
  ExchangeRoutes(MessageRouter& router, const ExchangeCall& call)
      : send(router.route(call.send, Direction::send)), receive(router.route(call.receive, Direction::receive)) {
    const auto is_refused = [&](const MessageCall& part, const MessageRoute& route) {
      return route.verdict == Verdict::refused ||
             (route.distance == Distance::far && router.would_mpi_refuse(part.buffer));
    };
    is_left_to_mpi = send.verdict == Verdict::refused || receive.verdict == Verdict::refused;
    if (send.distance == Distance::far && receive.distance == Distance::far && may_block_in_mpi(router, send))
      is_left_to_mpi = true;
    if (!is_left_to_mpi && (is_refused(call.send, send) || is_refused(call.receive, receive))) {
      is_left_to_mpi = true;
      send.verdict = Verdict::refused;
    }
  }

  [[nodiscard]] Verdict verdict() const {
    if (send.verdict == Verdict::refused || receive.verdict == Verdict::refused) return Verdict::refused;
    return send.distance == Distance::far ? receive.verdict : Verdict::handled;
  }
  [[nodiscard]] MessageOutcome outcome(int result) const {
    return {result, verdict(), std::max(send.bytes, receive.bytes)};
  }

  MessageRoute send;
  MessageRoute receive;
  bool is_left_to_mpi = false;
};

}  // namespace

[[gnu::flatten]] MessageOutcome exchange(DropIn& drop_in, const ExchangeCall& call, MPI_Status* status) {
  MessageRouter& router = *drop_in.messages;
  const ExchangeRoutes routes{router, call};
  if (routes.is_left_to_mpi) return MessageOutcome::forwarded(routes.verdict());
  ProgramMessage send{router, call.send, routes.send, call.role};
  ProgramMessage receive{router, call.receive, routes.receive, Role::receive};
  if (call.role == Role::replaced_send) send.start();
  receive.start();  // otherwise first, since what follows a send waits for its stores to reach the peer
  if (call.role != Role::replaced_send) send.start();
  receive.wait();
  send.wait();
  const int of_send = send.conclude(nullptr);
  const int result = receive.conclude(unless_ignored(status));
  return routes.outcome(result != MPI_SUCCESS ? result : of_send);
}

MessageOutcome exchange(DropIn& drop_in, const ExchangeCall& call, MPI_Request* request) {
  MessageRouter& router = *drop_in.messages;
  const ExchangeRoutes routes{router, call};
  if (routes.is_left_to_mpi || routes.receive.communicator == nullptr || request == nullptr)
    return MessageOutcome::forwarded(routes.verdict());
  auto send = std::make_unique<ProgramMessage>(router, call.send, routes.send, call.role);
  *request = drop_in.requests->make<MessageRequest>(router, call.receive, routes.receive, std::move(send));
  return routes.outcome(MPI_SUCCESS);
}

}  // namespace mullion::detail
