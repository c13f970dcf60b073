// Waiting for other ranks to update this one's part.
#include <mullion/detail/watch.hpp>

#include "rma/team/team_state.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

void wait_for_signal(const Part& own, Condition arrived) {
  Monitor& monitor = own.region->team->roster.monitor;
  try {
    if (own.processor_atomics) return wait_until(monitor, any_signaller, arrived);
    wait_until(monitor, any_signaller, [&] { return test_signal(own, arrived); });  // it may arrive only inside MPI
  } catch (const Error&) {
    if (!arrived()) throw;
  }
}

bool test_signal(const Part& own, Condition arrived) {
  if (arrived()) return true;
  own.region->team->roster.monitor.progress();
  registry().advance_pending_work();
  return arrived();
}

void refuse_comparison(Compare compare) {
  fail(ErrorCode::invalid_argument, "there is no Compare with the number ", static_cast<int>(compare));
}

void refuse_endless_wait() { fail(ErrorCode::invalid_argument, "wait_until_any: the list of indices is empty"); }

}  // namespace mullion::detail
