#pragma once

#include <mullion/detail/pending.hpp>

#include <chrono>
#include <cstdint>
#include <span>

#include "lib/system/cpu.hpp"
#include "rma/watch/monitor.hpp"

namespace mullion::detail {

/// Stands for the awaited rank in a wait for a signal, which belongs to no call.
inline constexpr int any_signaller = -2;

/// The one wait. It spins briefly; then it also drives MPI and the process's other pending work, yields the core, and
/// has the monitor look for trouble.
class Wait {
 public:
  explicit Wait(Monitor& monitor) : monitor_(monitor) {}

  /// One turn, after a look that found nothing. Throws if the wait may never end.
  void pause(int awaited) {
    if (--spins_left_ > 0) return relax();
    take_turn(awaited);
  }

  /// Starts afresh, after progress was made.
  void reset() {
    spins_left_ = 0;
    turns_ = 0;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void take_turn(int awaited);
  void do_chores(int awaited);

  Monitor& monitor_;
  int spins_left_ = 0;
  std::uint64_t turns_ = 0;
  Clock::time_point start_;
  std::chrono::nanoseconds waited_{};
  std::chrono::nanoseconds next_inspection_{};
};

template <class Ready>
void wait_until(Monitor& monitor, int awaited, Ready ready) {
  if (ready()) return;
  Wait wait{monitor};
  do {
    wait.pause(awaited);
  } while (!ready());
}

/// Whether `arrived`, after a turn of progress if need be. For what may arrive only inside MPI.
bool look_with_progress(Condition arrived);

/// A wait's chores, for a call that the program may be spinning on.
void do_chores_of_poll();

/// Waits for what cannot be abandoned, such as MPI's use of a buffer. It heeds no team, and gives up only if `done`
/// throws.
void wait_out(Condition done);

/// How long this thread has been in wait_for_any(), or zero.
std::chrono::nanoseconds time_in_wait_for_any();

/// Waits for an MPI collective. The blocking ones cannot time out, and with more ranks than cores MPICH's take whole
/// scheduler ticks.
inline void wait_for(Monitor& monitor, MpiRequest& request) {
  wait_until(monitor, any_rank, [&] { return request.test(); });
}

/// MPI's allreduce in place, for ranks that are known to have arrived.
void combine_by_mpi(MPI_Comm communicator, std::span<std::uint64_t> words, MPI_Op op);

}  // namespace mullion::detail
