#pragma once

#include <atomic>

#include "rma/watch/pending_work.hpp"
#include "rma/watch/status.hpp"

namespace mullion::detail {

/// A queue of one team's unfinished calls: collectives, messages, one-sided operations or kernels. The team knows its
/// queues only by this interface.
class TeamWork : public PendingWork {
 public:
  /// Completes the detached calls with `rank`, which may be any_rank.
  virtual void wait_for_detached(int /*rank*/) {}

  /// These return once the calls use their buffers no more. An exception does not wait for them, but breaks the team.
  virtual void abandon_detached() noexcept {}
  virtual void let_go_of_all(Departure how) noexcept = 0;

  // The team's end, in this order. All ranks have let go of their calls before disconnect(), and have finished their
  // sends before any queue is destroyed.
  [[nodiscard]] virtual bool may_end_now() const { return true; }
  virtual void disconnect() noexcept {}
  virtual bool sends_finished() { return true; }

 private:
  friend class TeamWorkList;
  std::atomic<TeamWork*> next_of_team_{nullptr};
};

/// A team's queues, in the order in which they were made. Any thread may add one or walk the list.
class TeamWorkList {
 public:
  void add(TeamWork& work) noexcept {
    std::atomic<TeamWork*>* link = &first_;
    for (TeamWork* taken = nullptr; !link->compare_exchange_strong(taken, &work); taken = nullptr) {
      link = &taken->next_of_team_;
    }
  }

  void clear() noexcept { first_.store(nullptr); }

  template <class Visit>
  void for_each(Visit visit) const {
    for (TeamWork* work = first_.load(); work != nullptr; work = work->next_of_team_.load()) visit(*work);
  }

  [[nodiscard]] bool all_of(auto question) const {
    bool holds = true;
    for_each([&](TeamWork& work) { holds &= (work.*question)(); });
    return holds;
  }

 private:
  std::atomic<TeamWork*> first_{nullptr};
};

}  // namespace mullion::detail
