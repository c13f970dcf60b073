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
    if (waited_ || engine() == nullptr || team_.is_forked()) return;
    engine()->let_go(number_, std::uncaught_exceptions() > exceptions_ ? Departure::by_exception : Departure::orderly);
  }

  bool test() override { return engine() == nullptr || engine()->test(number_); }

  void wait() override {
    waited_ = true;
    if (engine() != nullptr) engine()->wait(number_);
  }

 private:
  // Null once MPI_Finalize has completed the call.
  [[nodiscard]] Engine* engine() const { return static_cast<Engine*>(team_.collectives.get()); }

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
