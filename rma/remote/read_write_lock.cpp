#include <mullion/lock.hpp>
#include <mullion/shared_region.hpp>

#include <atomic>
#include <mutex>

#include "rma/team/guard.hpp"
#include "rma/watch/wait.hpp"

namespace mullion {

// A writer holds the queue's lock throughout. A reader holds it only to count itself in.
struct ReadWriteLock::State {
  State(Team its_team, int home)
      : team(std::move(its_team)), queue(team, home), readers(SharedRegion<int>{team, 1}.on(home)) {}

  [[nodiscard]] bool has_readers() const { return readers.load(0) > 0; }

  void admit_reader() {
    const std::lock_guard held{queue, std::adopt_lock};
    readers.apply(0, Op::sum, 1);
    ++own_readers;
  }

  Team team;
  Lock queue;
  Remote<int> readers;
  std::atomic<int> own_readers{0};
};

ReadWriteLock::ReadWriteLock(const Team& team, int home)
    : state_(detail::guarded(team, [&] { return std::make_shared<State>(team, home); })) {}

ReadWriteLock::State& ReadWriteLock::state() const {
  if (!state_) detail::fail(ErrorCode::invalid_argument, "this lock is empty: made without a team, or moved from");
  return *state_;
}

void ReadWriteLock::lock() const {
  const State& self = state();
  std::unique_lock held{self.queue};
  detail::guarded(self.team, [&] {
    detail::wait_until(detail::TeamAccess::state_of(self.team).context.monitor, detail::any_signaller,
                       [&] { return !self.has_readers(); });
  });
  held.release();
}

bool ReadWriteLock::try_lock() const {
  std::unique_lock held{state().queue, std::try_to_lock};
  return held && !state().has_readers() && held.release() != nullptr;
}

void ReadWriteLock::unlock() const { state().queue.unlock(); }

void ReadWriteLock::lock_shared() const {
  state().queue.lock();
  state().admit_reader();
}

bool ReadWriteLock::try_lock_shared() const {
  if (!state().queue.try_lock()) return false;
  state().admit_reader();
  return true;
}

void ReadWriteLock::unlock_shared() const {
  State& self = state();
  if (--self.own_readers < 0) {
    ++self.own_readers;
    detail::fail(ErrorCode::invalid_argument, "unlock_shared: rank ", self.team.rank(), " does not hold the lock");
  }
  detail::TeamState& team = detail::TeamAccess::state_of(self.team);
  try {
    team.rma_queues.quiet(detail::any_rank);
    self.readers.apply(0, Op::sum, -1);
  } catch (...) {  // A guard's destructor may be the caller.
    team.context.monitor.break_off_later_calls();
  }
}

}  // namespace mullion
