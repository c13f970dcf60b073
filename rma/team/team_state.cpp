#include "rma/team/team_state.hpp"

#include "lib/settings/values.hpp"
#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

void TeamState::open_window_if_tuned_for() {
  if (TuningText::names_one_sided_algorithm(roster.settings.tune.value_or("")) ||
      (roster.tuned != nullptr && TuningText::names_one_sided_algorithm(roster.tuned->rules))) {
    channels.exposed().open_window();
  }
}

void TeamState::abandon_detached_calls() noexcept {
  if (CollectiveQueue* const queue = started_collectives.load()) queue->abandon_detached();
  mail.abandon_detached();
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

// A rank enters the barrier once its notices have been received, and answers others' until all have entered. Then none
// is under way, which MPICH over UCX would complain of.
void TeamState::end() {
  wait_out([&] { return roster.monitor.wind_down(); });
  MpiRequest barrier;
  std::int64_t unreceived = mail.sends_less_receives() + (device_annex ? device_annex->sends_less_receives() : 0);
  check_mpi(PMPI_Iallreduce(MPI_IN_PLACE, &unreceived, 1, MPI_INT64_T, MPI_SUM, roster.all.get(), barrier.out()),
            "MPI_Iallreduce");
  wait_out([&] {
    roster.monitor.wind_down();
    return barrier.test();
  });
  if (device_annex) device_annex->disconnect();

  // Messages are left over if the team went wrong, or a send had no receive. Their senders wait here until they are
  // taken.
  const bool has_strays = roster.monitor.may_have_strays() || unreceived != 0;
  wait_out([&] {
    roster.postbox.discard_arrivals();
    return channels.sends_finished() && mail.sends_finished() && census.is_delivered() && roster.outbox.empty() &&
           (!device_annex || device_annex->sends_finished());
  });
  check_mpi(PMPI_Ibarrier(roster.all.get(), barrier.out()), "MPI_Ibarrier");
  wait_out([&] {
    roster.postbox.discard_arrivals();
    return barrier.test();
  });

  mail.close();
  roster.monitor.close(Error{ErrorCode::mpi, "this team has ended, because MPI_Finalize was called"});
  device_annex.reset();
  channels.close();
  heap.close();
  one_sided_heap.close();
  if (has_strays) roster.all.retire();
  roster.all = {};
  roster.node = {};
}

std::unique_ptr<TeamState> make_light_team(TeamState& carrier, int rank, std::vector<Address> addresses) {
  std::vector<Seat> seats;
  seats.reserve(addresses.size());
  for (const Address& address : addresses) seats.push_back(carrier.roster.shape.seat_of(address.rank));
  auto team = std::make_unique<TeamState>(Postbox{carrier.roster.all.get(), rank, std::move(addresses)},
                                          Shape{std::move(seats)}, carrier.roster.settings);
  team->channels.open_light();
  return team;
}

}  // namespace mullion::detail
