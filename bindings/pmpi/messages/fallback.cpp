#include "bindings/pmpi/messages/fallback.hpp"

#include "bindings/pmpi/messages/message.hpp"

namespace mullion::detail {

void Fallback::leave_alone(Entry& entry) {
  const auto lock = router_.transport.guard();
  entry.is_left_alone = true;
  if (blocking_calls_ > 0 || !open_.empty()) hand_over_held();
}

void Fallback::prepare_to_free(MPI_Comm communicator) {
  CommunicatorState* const state = router_.communicators.find(communicator);
  if (state == nullptr || state->is_left_to_mpi()) return;
  const auto lock = router_.transport.guard();
  if (state->wildcards > 0 || held_.any_on(communicator)) hand_over(*state);
}

void Fallback::note_open(Object object) {
  const auto lock = router_.transport.guard();
  open_.insert(object);
}

void Fallback::note_closed(Object object) {
  const auto lock = router_.transport.guard();
  open_.erase(object);
}

void Fallback::hand_over_held() {
  if (Bypass::is_on()) return;
  const auto lock = router_.transport.guard();
  held_.advance();  // Their messages may have come.
  const auto is_at_risk = [](const Entry& entry) { return entry.is_left_alone && entry.receive->is_held(); };
  while (const Entry* const entry = receives_.find(is_at_risk)) hand_over(entry->receive->communicator());
}

// This is no ordinary wait, since a probe or a receive meanwhile could meet a message that has overtaken one in a ring.
// But it waits only for the senders' background threads.
void Fallback::hand_over(const CommunicatorState& communicator) {
  const HeldReceives::Pause pause{held_};
  if (!router_.has_stopped_senders(communicator))
    router_.transport.stop_senders(communicator.id, router_.near_ranks_of(communicator));
  for (const Entry* entry = receives_.front(); entry != nullptr; entry = receives_.after(*entry)) {
    if (&entry->receive->communicator() == &communicator) entry->receive->hand_over();
  }
}

}  // namespace mullion::detail
