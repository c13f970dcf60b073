#pragma once

#include "bindings/pmpi/drop_in.hpp"

// The handlers of MPI's functions for messages. Each forwards its call unless the transport has a part in it.
namespace mullion::detail {

/// What became of a call: MPI's code, or nothing if it is to be forwarded.
struct MessageOutcome {
  static MessageOutcome forwarded(Verdict verdict) { return {std::nullopt, verdict}; }

  std::optional<int> result;
  Verdict verdict = Verdict::handled;
  std::size_t bytes = 0;
};

/// Whether a blocking call that is MPI's may just be forwarded. If not, it must wait by tests.
inline bool may_block_in_mpi(const MessageRouter& router, const MessageRoute& route) {
  return route.verdict == Verdict::refused || route.verdict == Verdict::unseen || !router.is_busy();
}

inline MessageOutcome transfer(MessageRouter& router, const MessageCall& call, Role role, MPI_Status* status) {
  const MessageRoute route = router.route(call, direction_of(role));
  if (route.distance == Distance::far && may_block_in_mpi(router, route))
    return MessageOutcome::forwarded(route.verdict);
  if (route.distance == Distance::far && router.would_mpi_refuse(call.buffer))
    return MessageOutcome::forwarded(Verdict::refused);
  ProgramMessage message{router, call, route, role};
  message.start();
  message.wait();
  return {message.conclude(status), route.verdict, route.bytes};
}

inline MessageOutcome start_transfer(DropIn& drop_in, const MessageCall& call, Role role, MpiForm form,
                                     MPI_Request* request) {
  MessageRouter& router = *drop_in.messages;
  const MessageRoute route =
      request != nullptr ? router.route(call, direction_of(role)) : MessageRoute{.verdict = Verdict::refused};
  const bool is_persistent = form == MpiForm::persistent;
  if (route.distance == Distance::far) {
    const bool may_be_held = role == Role::receive && route.communicator != nullptr &&
                             (is_persistent || router.held.any_on(call.communicator));
    if (!may_be_held) return MessageOutcome::forwarded(route.verdict);
    if (router.would_mpi_refuse(call.buffer)) return MessageOutcome::forwarded(Verdict::refused);
  }
  *request = drop_in.requests->make<MessageRequest>(router, call, route, role, is_persistent);
  return {MPI_SUCCESS, route.verdict, route.bytes};
}

/// A send and a receive at once.
struct ExchangeCall {
  MessageCall send;
  MessageCall receive;
  Role role = Role::send;
};
MessageOutcome exchange(DropIn& drop_in, const ExchangeCall& call, MPI_Status* status);
MessageOutcome exchange(DropIn& drop_in, const ExchangeCall& call, MPI_Request* request);

/// `is_there` is null for a probe that waits, and `message` for one that does not match.
struct ProbeCall {
  int source;
  int tag;
  MPI_Comm communicator;
  int* is_there;
  MPI_Message* message;
  MPI_Status* status;
};
MessageOutcome probe(DropIn& drop_in, const ProbeCall& call);

MessageOutcome receive_claimed(DropIn& drop_in, const MpiBuffer& buffer, MPI_Message* message, MPI_Status* status);
MessageOutcome receive_claimed(DropIn& drop_in, const MpiBuffer& buffer, MPI_Message* message, MPI_Request* request);

/// Has `attempt` take the call, or else forwards it. Returns MPI's code.
template <class Attempt, class Forward>
int take_message_or(DropIn& drop_in, MessageFunction function, MPI_Comm communicator, Attempt attempt,
                    Forward forward) {
  const bool is_reported = drop_in.report.counts_all_calls();
  const auto start = is_reported ? Report::Clock::now() : Report::Clock::time_point{};
  MessageOutcome outcome = MessageOutcome::forwarded(drop_in.verdict_on_messages());
  try {
    if (drop_in.messages) outcome = attempt();
  } catch (const std::exception& failure) {
    outcome = {DropIn::raise(communicator, failure)};
  }
  const int result = outcome.result ? *outcome.result : forward();
  if (is_reported) [[unlikely]] {
    drop_in.count_message(function, communicator, {outcome.verdict, outcome.bytes}, start);
  }
  return result;
}

template <MessageFunction F, Role R>
struct BlockingSend {
  static constexpr bool may_block = true;
  static int run(DropIn& drop_in, auto next, const void* data, auto count, MPI_Datatype type, int peer, int tag,
                 MPI_Comm communicator) {
    return take_message_or(
        drop_in, F, communicator,
        [&] {
          return transfer(*drop_in.messages, {{data, count, type}, peer, tag, communicator}, R, nullptr);
        },
        [&] { return next(data, count, type, peer, tag, communicator); });
  }
};

struct BlockingReceive {
  static constexpr bool may_block = true;
  static int run(DropIn& drop_in, auto next, void* data, auto count, MPI_Datatype type, int peer, int tag,
                 MPI_Comm communicator, MPI_Status* status) {
    const MessageCall call{{data, count, type}, peer, tag, communicator};
    return take_message_or(
        drop_in, MessageFunction::recv, communicator,
        [&] { return transfer(*drop_in.messages, call, Role::receive, unless_ignored(status)); },
        [&] { return next(data, count, type, peer, tag, communicator, status); });
  }
};

template <MessageFunction F, Role R, MpiForm Form>
struct DeferredMessage {
  static int run(DropIn& drop_in, auto next, auto* data, auto count, MPI_Datatype type, int peer, int tag,
                 MPI_Comm communicator, MPI_Request* request) {
    return take_message_or(
        drop_in, F, communicator,
        [&] {
          return start_transfer(drop_in, {{data, count, type}, peer, tag, communicator}, R, Form, request);
        },
        [&] { return next(data, count, type, peer, tag, communicator, request); });
  }
};
template <MessageFunction F, Role R>
using NonblockingMessage = DeferredMessage<F, R, MpiForm::nonblocking>;
template <MessageFunction F, Role R>
using PersistentMessage = DeferredMessage<F, R, MpiForm::persistent>;

/// The last parameter is a status, or a request.
template <MessageFunction F>
struct SendReceive {
  static constexpr bool may_block = F == MessageFunction::sendrecv || F == MessageFunction::sendrecv_replace;
  static int run(DropIn& drop_in, auto next, const void* sent, auto count, MPI_Datatype type, int to, int tag,
                 void* received, auto room, MPI_Datatype room_type, int from, int wanted_tag, MPI_Comm communicator,
                 auto* last) {
    const ExchangeCall call{{{sent, count, type}, to, tag, communicator},
                            {{received, room, room_type}, from, wanted_tag, communicator}};
    return take_message_or(
        drop_in, F, communicator, [&] { return exchange(drop_in, call, last); },
        [&] {
          return next(sent, count, type, to, tag, received, room, room_type, from, wanted_tag, communicator, last);
        });
  }
  static int run(DropIn& drop_in, auto next, void* data, auto count, MPI_Datatype type, int to, int tag, int from,
                 int wanted_tag, MPI_Comm communicator, auto* last) {
    const MpiBuffer buffer{data, count, type};
    const ExchangeCall call{
        {buffer, to, tag, communicator}, {buffer, from, wanted_tag, communicator}, Role::replaced_send};
    return take_message_or(
        drop_in, F, communicator, [&] { return exchange(drop_in, call, last); },
        [&] { return next(data, count, type, to, tag, from, wanted_tag, communicator, last); });
  }
};

/// Between the communicator and the status, the four probes have a flag, a message, both or neither.
template <MessageFunction F>
struct Probe {
  static constexpr bool may_block = F == MessageFunction::probe || F == MessageFunction::mprobe;
  template <class... Outputs>
  static int run(DropIn& drop_in, auto next, int source, int tag, MPI_Comm communicator, Outputs*... outputs) {
    constexpr bool matches = F == MessageFunction::mprobe || F == MessageFunction::improbe;
    const std::tuple all{outputs...};
    ProbeCall call{source, tag, communicator, nullptr, nullptr, unless_ignored(std::get<sizeof...(Outputs) - 1>(all))};
    if constexpr (!may_block) call.is_there = std::get<0>(all);
    if constexpr (matches) call.message = std::get<sizeof...(Outputs) - 2>(all);
    const bool is_good = may_block == (call.is_there == nullptr) && matches == (call.message != nullptr);
    return take_message_or(
        drop_in, F, communicator,
        [&] { return is_good ? probe(drop_in, call) : MessageOutcome::forwarded(Verdict::refused); },
        [&] { return next(source, tag, communicator, outputs...); });
  }
};

/// The last parameter is a status, or a request.
template <MessageFunction F>
struct MatchedReceive {
  static int run(DropIn& drop_in, auto next, void* data, auto count, MPI_Datatype type, MPI_Message* message,
                 auto* last) {
    return take_message_or(
        drop_in, F, MPI_COMM_WORLD,
        [&] {
          return receive_claimed(drop_in, {data, count, type}, message, last);
        },
        [&] { return next(data, count, type, message, last); });
  }
};

}  // namespace mullion::detail
