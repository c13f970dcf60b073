// Waiting for other ranks to update this one's part.
#include <mullion/detail/watch.hpp>

#include "rma/team/guard.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

void wait_for_signal(const Part& own, Condition arrived) {
  Monitor& monitor = own.region->team->context.monitor;
  try {
    if (own.processor_atomics) return wait_until(monitor, any_signaller, arrived);
    wait_until(monitor, any_signaller, [&] { return look_with_progress(arrived); });  // it may arrive only inside MPI
  } catch (...) {
    if (!arrived()) own.region->team->pass_on_failure();
  }
}

bool test_signal(const Part& own, Condition arrived) {
  constexpr unsigned misses_per_check = 64;
  Monitor& monitor = own.region->team->context.monitor;
  if (look_with_progress(arrived)) return true;
  if (++own.region->misses % misses_per_check == 0) guarded(*own.region->team, [&] { monitor.check_signallers(); });
  return false;
}

void refuse_comparison(Compare compare) {
  fail(ErrorCode::invalid_argument, "there is no Compare with the number ", static_cast<int>(compare));
}

void refuse_endless_wait() { fail(ErrorCode::invalid_argument, "wait_until_any: the list of indices is empty"); }

}  // namespace mullion::detail
