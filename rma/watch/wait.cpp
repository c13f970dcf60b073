#include "rma/watch/wait.hpp"

#include <sched.h>

#include "lib/immortal.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/team/registry.hpp"

namespace mullion::detail {
namespace {

using namespace std::chrono_literals;

constexpr int spins_per_turn = 32;
constexpr unsigned turns_per_chores = 8;
constexpr unsigned turns_per_yield_of_target = 256;

// The process may share its core with ranks that it knows nothing of.
constexpr auto wait_before_yielding = 10us;

constexpr auto first_inspection = 200us;
constexpr auto between_inspections = 1ms;

thread_local std::optional<Moment> waits_for_any_since;

}  // namespace

void Wait::take_turn(int awaited) {
  if (turns_++ == 0) waited_ = 0ns;
  const bool is_target = PassiveTarget::exists() && !is_barred_from_mpi();
  const bool is_crowded = registry().is_crowded();
  if (turns_ % turns_per_chores == 0) {
    do_chores(awaited);
  } else if (is_target || (!is_crowded && waited_ > wait_before_yielding)) {  // Peers may be using an exposed region.
    drive_mpi();
  }
  if (is_target && !is_crowded && turns_ % turns_per_yield_of_target != 0) return;
  if (is_crowded || waited_ > wait_before_yielding) {
    sched_yield();
  } else if (!monitor_.wait_policy().polls_mpi) {
    spins_left_ = spins_per_turn;
  }
}

void Wait::do_chores(int awaited) {
  drive_mpi();
  PendingWork::advance_all();
  const Clock::time_point now = Clock::now();
  if (turns_ == turns_per_chores) {
    start_ = now;
    next_inspection_ = first_inspection;
  }
  waited_ = now - start_;
  if (waited_ >= next_inspection_) {
    next_inspection_ = waited_ + between_inspections;
    awaited == any_signaller ? monitor_.inspect_wait_for_signal(waited_) : monitor_.inspect(awaited, waited_);
  }
}

bool look_with_progress(Condition arrived) {
  if (arrived()) return true;
  drive_mpi();
  PendingWork::advance_all();
  return arrived();
}

void do_chores_of_poll() {
  drive_mpi();
  PendingWork::advance_all();
  if (registry().is_crowded()) sched_yield();
}

void wait_out(Condition done) {
  struct Unhurried : Monitor {
    Unhurried() : Monitor(0, {}) {}
  };
  static Immortal<Unhurried> unhurried;
  wait_until(unhurried.value, any_rank, done);
}

void combine_by_mpi(MPI_Comm communicator, std::span<std::uint64_t> words, MPI_Op op) {
  MpiRequest request;
  check_mpi(PMPI_Iallreduce(MPI_IN_PLACE, words.data(), static_cast<int>(words.size()), MPI_UINT64_T, op, communicator,
                            request.out()),
            "MPI_Iallreduce");
  wait_out([&] { return request.test(); });
}

void wait_for_any(Condition done) {
  struct Episode {
    Episode() { waits_for_any_since = Moment::clock::now(); }
    Episode(const Episode&) = delete;
    Episode& operator=(const Episode&) = delete;
    ~Episode() { waits_for_any_since.reset(); }
  };
  if (done()) return;
  const Episode episode;
  wait_out(done);
}

std::chrono::nanoseconds time_in_wait_for_any() {
  return waits_for_any_since ? Moment::clock::now() - *waits_for_any_since : 0ns;
}

}  // namespace mullion::detail
