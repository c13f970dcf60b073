#include <mullion/lock.hpp>
#include <mullion/shared_region.hpp>

#include <atomic>
#include <thread>

#include "rma/team/agreement.hpp"
#include "rma/team/guard.hpp"
#include "rma/watch/wait.hpp"

namespace mullion {

using detail::TeamAccess;

// The queue lock of Mellor-Crummey and Scott: each rank waits on a word of its own, which its predecessor sets. A rank
// has one place in the queue, and its threads take turns at it by ticket.
class Lock::State {
 public:
  State(const Team& team, int home) : team_(team), words_(team, word_count), own_(words_.on(team.rank())) {
    detail::TeamContext& context = TeamAccess::state_of(team).context;
    detail::all_or_none(context, [&] { home_ = words_.on(home); });
    const auto lowest = static_cast<int>(detail::minimum(context, detail::at(home)));
    detail::all_or_none(context, [&] {
      if (home == lowest) return;
      detail::fail(ErrorCode::invalid_argument, "Lock: rank ", team.rank(), " passed the home ", home, ", another ",
                   lowest);
    });
  }

  void lock() {
    if (holder_ == std::this_thread::get_id()) {
      detail::fail(ErrorCode::invalid_argument, "lock: this thread of rank ", team_.rank(), " holds the lock already");
    }
    const std::uint64_t ticket = tickets_++;
    detail::wait_until(monitor(), detail::any_signaller, [&] { return served_ == ticket; });
    in_turn([&] {
      const int predecessor = home_.exchange(last, name());
      if (predecessor == nobody) return true;
      words_.on(predecessor - 1).store(successor, name());
      words_.wait_until(granted, Compare::equal, 1);
      own_.store(granted, 0);
      return true;
    });
  }

  bool try_lock() {
    std::uint64_t ticket = served_;
    if (!tickets_.compare_exchange_strong(ticket, ticket + 1)) return false;
    if (in_turn([&] { return home_.compare_exchange(last, nobody, name()).swapped; })) return true;
    team_.progress();  // the program may be trying in a loop
    return false;
  }

  void unlock() {
    if (holder_.exchange({}) == std::thread::id{}) {
      detail::fail(ErrorCode::invalid_argument, "unlock: rank ", team_.rank(), " does not hold the lock");
    }
    try {
      TeamAccess::state_of(team_).rma_queues.quiet(detail::any_rank);
      if (words_.test(successor, Compare::not_equal, nobody) || !home_.compare_exchange(last, name(), nobody).swapped) {
        words_.on(words_.wait_until(successor, Compare::not_equal, nobody) - 1).store(granted, 1);
        own_.store(successor, nobody);
      }
    } catch (...) {  // A guard's destructor may be the caller.
      break_team();
    }
    ++served_;
  }

 private:
  static constexpr int last = 0;  // the end of the queue, at home only
  static constexpr int successor = 1;
  static constexpr int granted = 2;
  static constexpr int word_count = 3;
  static constexpr int nobody = 0;

  [[nodiscard]] int name() const { return team_.rank() + 1; }
  [[nodiscard]] detail::Monitor& monitor() const { return TeamAccess::state_of(team_).context.monitor; }

  // A rank cannot leave the queue, so nobody behind it would be served.
  void break_team() const { monitor().break_off_later_calls(); }

  // Runs this thread's attempt on the lock, and passes the turn on unless it got it.
  template <class Attempt>
  bool in_turn(Attempt attempt) {
    try {
      if (monitor().is_broken()) monitor().check();
      const bool taken = attempt();
      taken ? holder_.store(std::this_thread::get_id()) : void(++served_);
      return taken;
    } catch (...) {
      break_team();
      ++served_;
      throw;
    }
  }

  Team team_;
  SharedRegion<int> words_;
  Remote<int> own_;
  Remote<int> home_;
  std::atomic<std::uint64_t> tickets_{0};
  std::atomic<std::uint64_t> served_{0};
  std::atomic<std::thread::id> holder_{};
};

Lock::Lock(const Team& team, int home)
    : state_(detail::guarded(team, [&] { return std::make_shared<State>(team, home); })) {}

Lock::State& Lock::state() const {
  detail::admit_thread();
  if (!state_) detail::fail(ErrorCode::invalid_argument, "this lock is empty: made without a team, or moved from");
  return *state_;
}

void Lock::lock() const { state().lock(); }

bool Lock::try_lock() const { return state().try_lock(); }

void Lock::unlock() const { state().unlock(); }

}  // namespace mullion
