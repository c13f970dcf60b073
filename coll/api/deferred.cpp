// Nonblocking, detached and persistent collectives.
#include "coll/api/prepared_call.hpp"

namespace mullion::detail {

std::unique_ptr<Pending> start_collective(Collective collective, const Team& team, const Arguments& arguments,
                                          const BufferRegions& regions, Mode mode) {
  return guarded(team, [&]() -> std::unique_ptr<Pending> {
    Extras extras;
    CheckedCall checked{collective, team, arguments, regions, extras};
    const std::uint64_t number = checked.start(mode);
    if (mode == Mode::detached) return nullptr;
    return pending_unless_complete(TeamAccess::state_of(team), number, std::move(checked));
  });
}

Plan plan_collective(Collective collective, const Team& team, const Arguments& arguments,
                     const BufferRegions& regions) {
  return Plan{
      guarded(team, [&] { return std::make_shared<const PreparedCall>(collective, team, arguments, regions); })};
}

void refuse_empty_plan() { fail(ErrorCode::invalid_argument, "start: this plan is empty, or was moved from"); }

}  // namespace mullion::detail
