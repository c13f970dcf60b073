#include "bindings/pmpi/messages/fallback.hpp"

#include "bindings/pmpi/messages/message.hpp"

namespace mullion::detail {

void Fallback::hand_over_held() {
  if (Bypass::is_on()) return;
  held_.advance();  // Their messages may have come.
  while (const Entry* const entry = receives_.find([](const Entry& each) { return each.receive->is_held(); }))
    hand_over(entry->receive->communicator());
}

// It waits only for the senders' background threads. A probe meanwhile could find a message of theirs that has
// overtaken one in a ring.
void Fallback::hand_over(const CommunicatorState& communicator) {
  const HeldReceives::Pause pause{held_};
  TaggedTransport& transport = router_.transport;
  transport.stop_senders(communicator.id, router_.near_ranks_of(communicator));
  wait_out([&] { return transport.have_senders_stopped(); });

  const auto lock = transport.guard();
  for (const Entry* entry = receives_.front(); entry != nullptr; entry = receives_.after(*entry)) {
    if (&entry->receive->communicator() == &communicator) entry->receive->hand_over();
  }
}

}  // namespace mullion::detail
