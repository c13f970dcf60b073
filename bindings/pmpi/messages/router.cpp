#include "bindings/pmpi/messages/router.hpp"

#include "rma/mpi/progress.hpp"
#include "rma/team/registry.hpp"

namespace mullion::detail {
namespace {

std::string list_of(const std::vector<Receipt>& unmatched, std::size_t most) {
  if (unmatched.empty()) return "Nothing from this node has arrived unmatched";
  std::string list = "These have arrived unmatched: ";
  for (std::size_t i = 0; i < std::min(unmatched.size(), most); ++i) {
    const auto [label, bytes] = unmatched[i];
    list += text(i > 0 ? ", " : "", bytes, " bytes from rank ", MessageRoute::source_in(label), " with tag ",
                 MessageRoute::tag_in(label));
  }
  return unmatched.size() > most ? text(list, ", and more") : list;
}

}  // namespace

MessageRouter::MessageRouter(Communicators& all, const Datatypes& datatypes, Packer& own_packer)
    : communicators(all),
      transport(all.teams().world().context.endpoint.transport()),
      packer(own_packer),
      datatypes_(datatypes),
      world_(all.teams().world().context) {
  transport.admit_background_thread();
  transport.schedule();  // It may have been listed before the background thread had a part in it.
  if (world_.shape.nodes() > 1) fallback.emplace(*this, held);
}

std::vector<int> MessageRouter::near_ranks_of(const CommunicatorState& communicator) const {
  std::vector<int> near = communicator.members->in_world(communicators.teams().world_group());
  std::erase_if(near, [&](int other) { return !world_.shape.same_node(other, rank_); });
  return near;
}

// Many requests of one wait may stall together, and one warning is enough for those.
void MessageRouter::watch(std::chrono::nanoseconds waited, std::string_view what, const CommunicatorState& communicator,
                          int peer, int tag) {
  constexpr std::size_t most_listed = 5;
  const Monitor::WaitPolicy& policy = world_.monitor.wait_policy();
  const auto exceeds = [&](std::chrono::nanoseconds limit) { return limit.count() > 0 && waited > limit; };
  const bool times_out = exceeds(policy.timeout);
  const bool warns = exceeds(policy.stall_warning) && Clock::now() >= next_warning_.load();
  if (!times_out && !warns) return;

  const std::string name = communicator.handle != MPI_COMM_NULL ? name_of_communicator(communicator.handle) : "";
  const std::string facts =
      text("rank ", communicator.rank, " has waited ", duration_text(times_out ? policy.timeout : policy.stall_warning),
           times_out ? " (MULLION_TIMEOUT)" : " (MULLION_STALL_WARNING)", " to ", what, " ",
           peer == MPI_ANY_SOURCE ? "any rank" : text("rank ", peer), " with ",
           tag == MPI_ANY_TAG ? "any tag" : text("tag ", tag), ", on ",
           name.empty() ? "an unnamed communicator" : detail::quoted(name), " of ", communicator.size, " ranks. ",
           list_of(transport.unmatched_in(communicator.id, most_listed + 1), most_listed), ". This is ",
           world_.monitor.directory().describe(rank_));
  if (times_out) fail(ErrorCode::timeout, facts);
  next_warning_ = Clock::now() + std::max<Clock::duration>(waited, policy.stall_warning);
  std::fprintf(stderr, "mullion: %s. The wait goes on.\n", facts.c_str());
}

bool look_once(Condition is_there) {
  if (is_there()) return true;
  drive_mpi();
  PendingWork::advance_all();
  if (registry().is_crowded()) sched_yield();
  return is_there();
}

}  // namespace mullion::detail
