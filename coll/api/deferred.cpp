// Nonblocking, detached and persistent collectives.
#include <mullion/detail/region.hpp>

#include <exception>

#include "coll/engine.hpp"

namespace mullion {
namespace detail {

/// A call with its plan, and handles to all that it needs.
struct PreparedCall {
  PreparedCall(Collective collective, const Team& given, const Arguments& arguments, const BufferRegions& used)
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

namespace {

// Holds a PreparedCall, or a pointer to one.
template <class Holder>
class PendingCall final : public Pending {
 public:
  PendingCall(Holder prepared, std::uint64_t number) : prepared_(std::move(prepared)), number_(number) {}
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  ~PendingCall() override {
    if (waited_ || engine() == nullptr || prepared_->team->is_forked()) return;
    engine()->let_go(number_, std::uncaught_exceptions() > exceptions_ ? Departure::by_exception : Departure::orderly);
  }

  bool test() override { return engine() == nullptr || engine()->test(number_); }

  void wait() override {
    waited_ = true;
    if (engine() != nullptr) engine()->wait(number_);
  }

 private:
  // Null once MPI_Finalize has completed the call.
  [[nodiscard]] Engine* engine() const { return static_cast<Engine*>(prepared_->team->collectives.get()); }

  Holder prepared_;
  std::uint64_t number_;
  int exceptions_ = std::uncaught_exceptions();
  bool waited_ = false;
};

// Null if it is complete at once, or detached.
template <class Holder>
std::unique_ptr<Pending> start_prepared(Holder prepared, Mode mode) {
  const std::uint64_t number = prepared->start(mode);
  if (mode == Mode::detached || Engine::of(*prepared->team).has_completed(number)) return nullptr;
  return std::make_unique<PendingCall<Holder>>(std::move(prepared), number);
}

}  // namespace

std::unique_ptr<Pending> start_collective(Collective collective, const Team& team, const Arguments& arguments,
                                          const BufferRegions& regions, Mode mode) {
  return start_prepared(std::optional<PreparedCall>{std::in_place, collective, team, arguments, regions}, mode);
}

Plan plan_collective(Collective collective, const Team& team, const Arguments& arguments,
                     const BufferRegions& regions) {
  return Plan{std::make_shared<const PreparedCall>(collective, team, arguments, regions)};
}

}  // namespace detail

Request Plan::start() const {
  if (!call_) detail::fail(ErrorCode::invalid_argument, "start: this plan is empty, or was moved from");
  return Request{detail::start_prepared(call_, detail::Mode::nonblocking)};
}

}  // namespace mullion
