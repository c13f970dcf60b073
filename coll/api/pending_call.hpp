#pragma once

#include <exception>
#include <memory>

#include "coll/engine.hpp"

namespace mullion::detail {

/// A call in a team's queue. `Handles` keep the team and the call's regions alive.
template <class Handles>
class PendingCall final : public Pending {
 public:
  PendingCall(TeamState& team, std::uint64_t number, Handles handles)
      : handles_(std::move(handles)), team_(team), number_(number) {}
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  ~PendingCall() override {
    if (waited_ || team_.is_forked()) return;
    Engine::of(team_).let_go(number_,
                             std::uncaught_exceptions() > exceptions_ ? Departure::by_exception : Departure::orderly);
  }

  bool test() override { return Engine::of(team_).test(number_); }

  void wait() override {
    waited_ = true;
    Engine::of(team_).wait(number_);
  }

 private:
  Handles handles_;
  TeamState& team_;
  std::uint64_t number_;
  int exceptions_ = std::uncaught_exceptions();
  bool waited_ = false;
};

template <class Handles>
std::unique_ptr<Pending> pending_unless_complete(TeamState& team, std::uint64_t number, Handles&& handles) {
  if (Engine::of(team).has_completed(number)) return nullptr;
  return std::make_unique<PendingCall<std::decay_t<Handles>>>(team, number, std::forward<Handles>(handles));
}

}  // namespace mullion::detail
