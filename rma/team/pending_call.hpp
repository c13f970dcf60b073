#pragma once

#include <mullion/detail/pending.hpp>

#include <exception>
#include <utility>

#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// A call in one of a team's queues, which knows it by `Key`. `Handles` keep the team and the call's regions alive.
template <class Queue, class Key, class Handles>
class PendingCall final : public Pending {
 public:
  PendingCall(const TeamState& team, Queue& queue, Key key, Handles handles)
      : handles_(std::move(handles)), team_(team), queue_(queue), key_(key) {}
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  ~PendingCall() override {
    if (waited_ || team_.is_forked()) return;
    queue_.let_go(key_, std::uncaught_exceptions() > exceptions_ ? Departure::by_exception : Departure::orderly);
  }

  bool test() override { return queue_.test(key_); }

  void wait() override {
    waited_ = true;
    queue_.wait(key_);
  }

 private:
  Handles handles_;
  const TeamState& team_;
  Queue& queue_;
  Key key_;
  int exceptions_ = std::uncaught_exceptions();
  bool waited_ = false;
};

template <class Queue, class Key, class Handles>
std::unique_ptr<Pending> make_pending(const TeamState& team, Queue& queue, Key key, Handles handles) {
  return std::make_unique<PendingCall<Queue, Key, Handles>>(team, queue, key, std::move(handles));
}

}  // namespace mullion::detail
