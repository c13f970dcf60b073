// The probes, and the receives of what a matched probe has found.
#include "bindings/pmpi/messages/handlers.hpp"

namespace mullion::detail {
namespace {

bool probe_near(DropIn& drop_in, const ProbeCall& call, const MessageRoute& route) {
  MessageRouter& router = *drop_in.messages;
  const LabelPattern pattern = MessageRoute::pattern_for(call.tag);
  std::optional<Receipt> found = router.transport.probe(route.envelope(), pattern);
  if (found && call.message != nullptr) {
    MPI_Message handle = drop_in.claimed->reserve();
    auto lock = router.transport.guard();
    found = router.transport.probe(route.envelope(), pattern);  // Another thread may have been faster.
    TransportRequest claimed = found ? router.transport.claim(route.envelope(), pattern) : TransportRequest{};
    lock = {};
    found ? drop_in.claimed->add(*call.message = handle, std::move(claimed), route)
          : drop_in.claimed->give_back(handle);
  }
  if (found)
    router.describe(call.status, MessageRoute::source_in(found->label), MessageRoute::tag_in(found->label),
                    found->bytes);
  return found.has_value();
}

// Another thread may have fallen back since the call was routed, and then the rings' messages come first.
bool probe_far(MessageRouter& router, const ProbeCall& call, const MessageRoute& route) {
  const auto lock = router.transport.guard();
  if (route.distance == Distance::near_or_far && router.has_stopped_senders(*route.communicator)) return false;
  MPI_Status status;
  if (!router.held.probe(call.communicator, call.source, call.tag, status, call.message)) return false;
  replace_all_but_error(call.status, status);
  return true;
}

// Hands the claim of a message to `receive`, unless it is MPI's or the buffer is bad.
template <class Receive>
MessageOutcome with_claim(DropIn& drop_in, const MpiBuffer& buffer, MPI_Message* message, Receive receive) {
  ClaimedMessages::Claim* const claim = message != nullptr ? drop_in.claimed->find(*message) : nullptr;
  if (claim == nullptr) return MessageOutcome::forwarded(Verdict::other_node);
  MessageRoute route = claim->route;
  route.distance = Distance::near;
  MPI_Comm communicator = route.communicator->handle_for_errors();
  if (!drop_in.messages->describe(buffer, route)) {
    const bool has_type = drop_in.datatypes.describe(buffer.datatype).has_value();
    return {DropIn::refuse(communicator, buffer.count < 0 ? MPI_ERR_COUNT : has_type ? MPI_ERR_BUFFER : MPI_ERR_TYPE)};
  }
  const int result =
      receive(MessageCall{buffer, MPI_ANY_SOURCE, MPI_ANY_TAG, communicator}, route, std::move(claim->request));
  drop_in.claimed->remove(std::exchange(*message, MPI_MESSAGE_NULL));
  return {result, Verdict::handled, route.bytes};
}

}  // namespace

MessageOutcome probe(DropIn& drop_in, const ProbeCall& call) {
  MessageRouter& router = *drop_in.messages;
  const auto find_route = [&] { return router.route(call.communicator, call.source, call.tag, Direction::receive); };
  MessageRoute route = find_route();
  if (route.distance == Distance::nobody || (route.distance == Distance::far && may_block_in_mpi(router, route)))
    return MessageOutcome::forwarded(route.verdict);
  if (route.communicator == nullptr) {
    if (router.held.any()) router.held.advance();
    return MessageOutcome::forwarded(route.verdict);
  }

  // A stream of near messages must not hide the far ones.
  [[gnu::tls_model("initial-exec")]] static thread_local bool starts_far = false;
  const auto look = [&] {
    if (route.may_fall_back) route = find_route();
    if (route.distance != Distance::near_or_far)
      return route.distance == Distance::far ? probe_far(router, call, route) : probe_near(drop_in, call, route);
    starts_far = !starts_far;
    return (starts_far && probe_far(router, call, route)) || probe_near(drop_in, call, route) ||
           (!starts_far && probe_far(router, call, route));
  };
  if (call.is_there != nullptr) {
    *call.is_there = look_once(look) ? 1 : 0;
  } else {
    router.wait(look, [&](std::chrono::nanoseconds waited) {
      router.watch(waited, "probe for", *route.communicator, call.source, call.tag);
    });
  }
  return {MPI_SUCCESS, route.verdict};
}

MessageOutcome receive_claimed(DropIn& drop_in, const MpiBuffer& buffer, MPI_Message* message, MPI_Status* status) {
  return with_claim(drop_in, buffer, message,
                    [&](const MessageCall& call, const MessageRoute& route, TransportRequest claimed) {
                      ProgramMessage receive{*drop_in.messages, call, route, Role::receive};
                      receive.resume(std::move(claimed));
                      receive.wait();
                      return receive.conclude(unless_ignored(status));
                    });
}

MessageOutcome receive_claimed(DropIn& drop_in, const MpiBuffer& buffer, MPI_Message* message, MPI_Request* request) {
  return with_claim(
      drop_in, buffer, message, [&](const MessageCall& call, const MessageRoute& route, TransportRequest claimed) {
        *request = drop_in.requests->make<MessageRequest>(*drop_in.messages, call, route, std::move(claimed));
        return MPI_SUCCESS;
      });
}

}  // namespace mullion::detail
