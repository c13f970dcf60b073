// The public send, receive and sendrecv.
#include "rma/messages/messages.hpp"

#include "lib/kernels/kernels.hpp"
#include "rma/team/guard.hpp"
#include "rma/team/pending_call.hpp"

namespace mullion::detail {
namespace {

MessageDescriptor checked(const TeamContext& context, const char* what, const Half& half) {
  const auto& [view, peer, region] = half;
  context.check_rank(what, peer);
  const auto refuse = [&](ErrorCode code, auto... pieces) {
    fail(code, what, " rank ", half.peer, " on rank ", context.rank(), ": ", pieces...);
  };
  if (view.count > largest_size / view.element_size) {
    refuse(ErrorCode::out_of_range, view.count, " elements of ", view.element_size,
           " bytes are more than an address space holds");
  }
  if (view.data == nullptr && view.count > 0) {
    refuse(ErrorCode::invalid_argument, "the buffer is a null pointer with a count of ", view.count);
  }
  return {
      peer, static_cast<std::byte*>(const_cast<void*>(view.data)), {view.count * view.element_size, view.type}, region};
}

std::array<std::shared_ptr<RegionBase>, 2> regions_of(const Exchange& exchange) {
  return {handle_to(exchange.send ? exchange.send->region : nullptr),
          handle_to(exchange.receive ? exchange.receive->region : nullptr)};
}

std::unique_ptr<Pending> run(const std::shared_ptr<TeamState>& team, const Exchange& exchange, Mode mode) {
  return guarded(*team, [&]() -> std::unique_ptr<Pending> {
    const std::optional<MessageQueues::PendingMessage> pending = team->messages.start(exchange, mode);
    if (pending && mode == Mode::blocking) team->messages.wait(*pending);
    if (!pending || mode != Mode::nonblocking) return nullptr;
    return make_pending(*team, team->messages, *pending, std::pair{team, regions_of(exchange)});
  });
}

}  // namespace

Exchange exchange_for(const TeamContext& context, const Halves& halves) {
  const auto& [send, receive] = halves;
  Exchange exchange;
  if (send != nullptr) exchange.send = checked(context, "a send to", *send);
  if (receive != nullptr) exchange.receive = checked(context, "a receive from", *receive);
  if (receive != nullptr && !receive->view.writable) {
    fail(ErrorCode::invalid_argument, "receive on rank ", context.rank(), ": the output is a Buffer of const memory");
  }
  if (exchange.send && exchange.receive &&
      overlap({exchange.send->data, exchange.send->label.bytes},
              {exchange.receive->data, exchange.receive->label.bytes})) {
    fail(ErrorCode::invalid_argument, "sendrecv on rank ", context.rank(), ": the input and the output overlap");
  }
  return exchange;
}

PreparedExchange::PreparedExchange(const Team& team, const Exchange& exchange)
    : team_(TeamAccess::handle_of(team)), regions_(regions_of(exchange)), exchange_(exchange) {}

const Exchange& PreparedExchange::exchange() const {
  for (const auto& region : regions_) {
    if (region && !region->open) fail(ErrorCode::invalid_argument, "start: a buffer's region is closed");
  }
  return exchange_;
}

std::unique_ptr<Pending> PreparedExchange::start(const std::shared_ptr<const Prepared>& /*self*/) const {
  return run(team_, exchange(), Mode::nonblocking);
}

std::unique_ptr<Pending> start_messages(const Team& team, const Halves& halves, Mode mode) {
  const Exchange exchange = exchange_for(TeamAccess::state_of(team).context, halves);
  return run(TeamAccess::handle_of(team), exchange, mode);
}

Plan plan_messages(const Team& team, const Halves& halves) {
  const Exchange exchange = exchange_for(TeamAccess::state_of(team).context, halves);
  return Plan{guarded(team, [&] { return std::make_shared<const PreparedExchange>(team, exchange); })};
}

}  // namespace mullion::detail
