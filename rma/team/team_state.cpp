#include "rma/team/team_state.hpp"

#include <cstdio>
#include <thread>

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
  return TuningText::names_one_sided_algorithm(roster.settings.tune.value_or("")) ||
         (roster.tuned != nullptr && TuningText::names_one_sided_algorithm(roster.tuned->rules));
}

void TeamState::open_window_if_tuned_for() {
  if (is_tuned_for_window()) channels.exposed().open_window();
}

void TeamState::abandon_detached_calls() noexcept {
  if (CollectiveQueue* const queue = started_collectives.load()) queue->abandon_detached();
  mail.abandon_detached();
}

void TeamState::pass_on_failure() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::mpi || roster.monitor.is_broken()) throw;
  } catch (const std::bad_alloc&) {  // as below
  }
  const Error cause = roster.monitor.break_off_for_exception(roster.monitor.current().number);
  if (CollectiveQueue* const queue = started_collectives.load()) queue->let_go_of_all(Departure::by_exception);
  mail.let_go_of_all(Departure::by_exception);
  traffic.drain();
  throw Error{cause};
}

void TeamState::drop() noexcept {
  if (is_forked()) return;
  traffic.drain();
  if (CollectiveQueue* const queue = started_collectives.load()) queue->let_go_of_all(departure_now());
  mail.let_go_of_all(departure_now());
  if (device_annex) device_annex->let_go_of_all(departure_now());
  roster.monitor.leave();
  if (roster.trace != nullptr) roster.trace->flush();
  dropped_.store(true);
}

void TeamState::end() {
  if (!is_closed_) {
    if (!come_to_rest()) return;
    print_unheard_mismatch();
    mail.close();
    device_annex.reset();
    channels.close();
    close();
  }
  roster.windows.free_all();
  if (!has_no_message_under_way()) roster.all.retire();
  roster.all = {};
  roster.node = {};
}

void TeamState::close() {
  roster.monitor.close(end_of_team.value);
  heap.close();
  one_sided_heap.close();
  is_closed_ = true;
}

// Returns once no rank needs another any more. False if one has died.
bool TeamState::come_to_rest() {
  Monitor& monitor = roster.monitor;
  const auto await = [&](auto done) {
    wait_out([&] {
      try {
        return done() || monitor.is_beyond_repair();
      } catch (const std::exception&) {  // A message was lost, and the other ranks still count on this one.
        return false;
      }
    });
    return !monitor.is_beyond_repair();
  };
  const auto meet_while = [&](auto work) {
    MpiRequest barrier;
    check_mpi(PMPI_Ibarrier(roster.all.get(), barrier.out()), "MPI_Ibarrier");
    return await([&] {
      work();
      return barrier.test();
    });
  };

  // A rank enters the barrier once its notices have been received, and answers others' until all have entered.
  if (!await([&] { return monitor.wind_down(); }) || !meet_while([&] { monitor.wind_down(); })) return false;
  if (device_annex) device_annex->disconnect();

  // Messages are left over if the team went wrong, or a send had no receive. Their senders wait here until they are
  // taken.
  const auto discard = [&] { roster.postbox.discard_arrivals(); };
  const auto sends_finished = [&] {
    discard();
    return channels.sends_finished() && mail.sends_finished() && census.is_delivered() && audit.sends_finished() &&
           roster.outbox.empty() && (!device_annex || device_annex->sends_finished());
  };
  return await(sends_finished) && meet_while(discard);
}

// Collective. Ranks that differed in their last calls, but only sent, find that out when no call is left to throw.
void TeamState::print_unheard_mismatch() const {
  const std::optional<Cause> mismatch = roster.monitor.mismatch();
  const std::uint64_t own_turn = at(roster.rank()) + 1;
  std::uint64_t first_turn = roster.monitor.has_told_program() ? 0 : mismatch ? own_turn : at(roster.size()) + 1;
  combine_by_mpi(roster.all.get(), {&first_turn, 1}, MPI_MIN);
  if (!mismatch || first_turn != own_turn) return;
  std::fprintf(stderr, "mullion: %s. This was found only as the team ended.\n", mismatch->message.data());
}

// Collective. A later communicator could inherit such a message, and MPICH over UCX complains of one.
bool TeamState::has_no_message_under_way() const {
  constexpr int most_tries = 100;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (tries > 1) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    roster.postbox.discard_arrivals();
    auto sum = static_cast<std::uint64_t>(roster.postbox.balance());
    combine_by_mpi(roster.all.get(), {&sum, 1}, MPI_SUM);
    const auto under_way = static_cast<std::int64_t>(sum);
    if (under_way <= 0) return under_way == 0;
  }
  return false;
}

std::unique_ptr<TeamState> make_light_team(TeamState& carrier, std::string name, int rank,
                                           std::vector<Address> addresses, std::uint64_t identity) {
  std::vector<int> members(addresses.size());
  std::vector<Seat> seats(addresses.size());
  std::ranges::transform(addresses, members.begin(), &Address::rank);
  std::ranges::transform(members, seats.begin(), [&](int member) { return carrier.roster.shape.seat_of(member); });
  auto team = std::make_unique<TeamState>(Postbox{carrier.roster.postbox, rank, std::move(addresses)},
                                          Shape{std::move(seats)}, carrier.roster.settings);
  team->roster.monitor.use_borrowed_messages(team->roster.postbox, identity);
  team->roster.monitor.use_directory(carrier.roster.monitor.directory().subset(std::move(name), members));
  team->channels.open_light();
  return team;
}

}  // namespace mullion::detail
