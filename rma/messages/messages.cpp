// The public send, receive and sendrecv.
#include "rma/messages/messages.hpp"

#include "lib/kernels/kernels.hpp"
#include "rma/team/guard.hpp"
#include "rma/team/pending_call.hpp"

namespace mullion::detail {
namespace {

Delivery checked(const Roster& roster, const char* what, const Half& half) {
  const auto& [view, peer, region] = half;
  roster.check_rank(what, peer);
  const auto refuse = [&](ErrorCode code, auto... pieces) {
    fail(code, what, " rank ", half.peer, " on rank ", roster.rank(), ": ", pieces...);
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

std::array<std::shared_ptr<RegionBase>, 2> regions_of(const Errand& errand) {
  return {handle_to(errand.send ? errand.send->region : nullptr),
          handle_to(errand.receive ? errand.receive->region : nullptr)};
}

std::unique_ptr<Pending> run(const std::shared_ptr<TeamState>& team, const Errand& errand, Mode mode) {
  return guarded(*team, [&]() -> std::unique_ptr<Pending> {
    const std::optional<Mailroom::Slip> slip = team->mail.start(errand, mode);
    if (slip && mode == Mode::blocking) team->mail.wait(*slip);
    if (!slip || mode != Mode::nonblocking) return nullptr;
    return make_pending(*team, team->mail, *slip, std::pair{team, regions_of(errand)});
  });
}

}  // namespace

Errand errand_for(const Roster& roster, const Halves& halves) {
  const auto& [send, receive] = halves;
  Errand errand;
  if (send != nullptr) errand.send = checked(roster, "a send to", *send);
  if (receive != nullptr) errand.receive = checked(roster, "a receive from", *receive);
  if (receive != nullptr && !receive->view.writable) {
    fail(ErrorCode::invalid_argument, "receive on rank ", roster.rank(), ": the output is a Buffer of const memory");
  }
  if (errand.send && errand.receive &&
      overlap({errand.send->data, errand.send->label.bytes}, {errand.receive->data, errand.receive->label.bytes})) {
    fail(ErrorCode::invalid_argument, "sendrecv on rank ", roster.rank(), ": the input and the output overlap");
  }
  return errand;
}

PreparedErrand::PreparedErrand(const Team& team, const Errand& errand)
    : team_(TeamAccess::handle_of(team)), regions_(regions_of(errand)), errand_(errand) {}

const Errand& PreparedErrand::errand() const {
  for (const auto& region : regions_) {
    if (region && !region->open) fail(ErrorCode::invalid_argument, "start: a buffer's region is closed");
  }
  return errand_;
}

std::unique_ptr<Pending> PreparedErrand::start(const std::shared_ptr<const Prepared>& /*self*/) const {
  return run(team_, errand(), Mode::nonblocking);
}

std::unique_ptr<Pending> start_messages(const Team& team, const Halves& halves, Mode mode) {
  const Errand errand = errand_for(TeamAccess::state_of(team).roster, halves);
  return run(TeamAccess::handle_of(team), errand, mode);
}

Plan plan_messages(const Team& team, const Halves& halves) {
  const Errand errand = errand_for(TeamAccess::state_of(team).roster, halves);
  return Plan{guarded(team, [&] { return std::make_shared<const PreparedErrand>(team, errand); })};
}

}  // namespace mullion::detail
