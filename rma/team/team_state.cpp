#include "rma/team/team_state.hpp"

#include <cstdio>

#include "lib/immortal.hpp"
#include "lib/settings/values.hpp"
#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

struct EndOfTeam : Error {
  EndOfTeam() : Error(ErrorCode::mpi, "this team has ended, because MPI_Finalize was called") {}
};
const Immortal<EndOfTeam> end_of_team;  // so that closing takes no memory

}  // namespace

bool TeamState::is_tuned_for_window() const {
  return TuningText::check(context.settings.tune.value_or("")) == TuningText::Needs::window ||
         (context.tuned != nullptr && TuningText::check(context.tuned->rules) == TuningText::Needs::window);
}

void TeamState::open_window_if_tuned_for() {
  if (is_tuned_for_window()) channels.exposed().open_window();
}

void TeamState::abandon_detached_calls() const noexcept {
  work.for_each([](TeamWork& queue) { queue.abandon_detached(); });
}

void TeamState::pass_on_failure() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::mpi || context.monitor.is_broken()) throw;
  } catch (const std::bad_alloc&) {  // as below
  }
  const Error cause = context.monitor.break_off_for_exception(context.monitor.current().number);
  work.for_each([](TeamWork& queue) { queue.let_go_of_all(Departure::by_exception); });
  throw Error{cause};
}

void TeamState::drop() noexcept {
  if (is_forked()) return;
  work.for_each([](TeamWork& queue) { queue.let_go_of_all(departure_now()); });
  context.monitor.leave();
  if (context.trace != nullptr) context.trace->flush();
  dropped_.store(true);
}

bool TeamState::may_end_now() const {
  const bool carries_subteams = context.endpoint.made_transport() && context.endpoint.transport().unended_subteams > 0;
  return is_dropped() && !carries_subteams && work.all_of(&TeamWork::may_end_now);
}

void TeamState::end(TeamContext* agreed_on) {
  if (agreed_on != nullptr) await_attendance(*agreed_on);
  if (!is_closed_) {
    if (!come_to_rest()) return;
    work.clear();
    on_device.reset();
    channels.close();
    close();
  }
  context.end();
  has_ended_ = true;
}

void TeamState::close() {
  context.monitor.close(end_of_team.value);
  heap.close();
  one_sided_heap.close();
  is_closed_ = true;
}

bool TeamState::ClosingBarrier::test(const Endpoint& endpoint) {
  for (const int size = endpoint.size(); hops < size; hops *= 2) {
    const int behind = rank_behind(endpoint.rank(), static_cast<int>(hops), size);
    if (!sent) sent = endpoint.send(behind, tag, {.bytes = {}, .label = word});
    if (!heard) heard = endpoint.receive(static_cast<int>((endpoint.rank() + hops) % size), tag, {});
    if (!heard->test() || !sent->test()) return false;
    word = std::min(word, heard->label());
    sent.reset();
    heard.reset();
  }
  return true;
}

// A rank may have failed in the agreement that the others have passed. This barrier is the last that can be called off.
// It runs on the agreeing team, so that what is sent for it cannot count in a later attempt.
void TeamState::await_attendance(TeamContext& agreeing) {
  ClosingBarrier attendance{.tag = agreeing.agreement_tag};
  bool have_all_come = false;
  wait_out([&] {
    try {
      have_all_come = !agreeing.monitor.is_broken() && attendance.test(agreeing.endpoint);
      if (!have_all_come) agreeing.monitor.check();
      return have_all_come;
    } catch (const std::exception&) {  // After a failure of its own, the others may already count on this rank.
      return agreeing.monitor.is_broken();
    }
  });
  if (!have_all_come) agreeing.monitor.check();
}

// Returns once no rank needs another any more. False if one has died.
bool TeamState::come_to_rest() {
  Monitor& monitor = context.monitor;
  const auto await = [&](auto done) {
    wait_out([&] {
      try {
        return done() || monitor.is_beyond_repair();
      } catch (const std::exception&) {  // A message was lost, and the other ranks still count on this one.
        return false;
      }
    });
  };

  // A rank enters the barrier once its status messages have arrived, and answers others' until all have entered.
  ClosingBarrier arrival;
  await([&] { return (monitor.wind_down() || arrival.sent || arrival.hops > 1) && arrival.test(context.endpoint); });
  if (monitor.is_beyond_repair()) return false;
  await([&] { return monitor.wind_down(), true; });
  work.for_each([](TeamWork& queue) { queue.disconnect(); });

  // Messages are left over if the team went wrong, or a send had no receive. Their senders wait here until they are
  // taken.
  unsigned looks = 0;
  const auto discard = [&] {
    if (++looks % 64 == 0) context.endpoint.transport().discard_arrivals(context.id());
  };
  await([&] {
    discard();
    return channels.sends_finished() && work.all_of(&TeamWork::sends_finished);
  });

  // Ranks that differed in their last calls, but only sent, find that out when no call is left to throw.
  const std::optional<Cause> mismatch = monitor.mismatch();
  const std::uint64_t own_turn = at(context.rank()) + 1;
  ClosingBarrier first_turn{monitor.has_told_program() ? 0 : mismatch ? own_turn : no_value};
  await([&] { return first_turn.test(context.endpoint) || (discard(), false); });
  if (mismatch && first_turn.word == own_turn) {
    std::fprintf(stderr, "mullion: %s. This was found only as the team ended.\n", mismatch->message.data());
  }
  return !monitor.is_beyond_repair();
}

}  // namespace mullion::detail
