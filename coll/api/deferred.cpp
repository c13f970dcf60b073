// Nonblocking, detached and persistent collectives.
#include <mullion/detail/region.hpp>

#include "coll/api/pending.hpp"

namespace mullion::detail {
namespace {

// A call with its plan, and handles to all that it needs.
struct CheckedCall {
  CheckedCall(Collective collective, const Team& given, const Arguments& arguments, const BufferRegions& used)
      : team(TeamAccess::handle_of(given)), regions{handle_to(used[0]), handle_to(used[1])} {
    TeamState& state = TeamAccess::state_of(given);
    Extras extras;
    call = admit(collective, state.roster, arguments, &extras);
    plan = Engine::of(state).plan_for(call, extras);
    custom = std::move(extras.custom);
  }

  [[nodiscard]] std::uint64_t start(Mode mode) const {
    for (const auto& region : regions) {
      if (region && !region->open)
        fail(ErrorCode::invalid_argument, call.signature.collective, ": a buffer's region is closed");
    }
    return Engine::of(*team).start({call, {}, plan, custom, Borrowing{{regions[0].get(), regions[1].get()}}}, mode);
  }

  std::shared_ptr<TeamState> team;
  std::array<std::shared_ptr<RegionBase>, 2> regions;
  Call call;
  std::shared_ptr<const StepGraph> plan;
  std::shared_ptr<const CustomReduction> custom;
};

// It keeps its buffers exposed, if its algorithm is one-sided, so that no start has to expose them.
class PreparedCall final : public Prepared {
 public:
  explicit PreparedCall(CheckedCall checked) : checked_(std::move(checked)) {
    if (checked_.plan) exposure_ = expose_buffers(checked_.team->channels, checked_.call, *checked_.plan);
  }

  [[nodiscard]] std::unique_ptr<Pending> start(const std::shared_ptr<const Prepared>& self) const override {
    return pending_unless_complete(*checked_.team, checked_.start(Mode::nonblocking), self);
  }

 private:
  CheckedCall checked_;
  Exposure exposure_;
};

}  // namespace

std::unique_ptr<Pending> start_collective(Collective collective, const Team& team, const Arguments& arguments,
                                          const BufferRegions& regions, Mode mode) {
  CheckedCall checked{collective, team, arguments, regions};
  const std::uint64_t number = checked.start(mode);
  if (mode == Mode::detached) return nullptr;
  return pending_unless_complete(TeamAccess::state_of(team), number, std::move(checked));
}

Plan plan_collective(Collective collective, const Team& team, const Arguments& arguments,
                     const BufferRegions& regions) {
  return Plan{std::make_shared<const PreparedCall>(CheckedCall{collective, team, arguments, regions})};
}

void refuse_empty_plan() { fail(ErrorCode::invalid_argument, "start: this plan is empty, or was moved from"); }

}  // namespace mullion::detail
