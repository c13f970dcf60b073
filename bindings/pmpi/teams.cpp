#include "bindings/pmpi/teams.hpp"

#include <algorithm>
#include <array>

#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

constexpr std::uint64_t merit_for_a_team = 100;
constexpr std::size_t bytes_per_point = 4096;

// Each costs a rank 2 MiB, and MPI a few of its 2,000 or so contexts.
constexpr std::size_t most_pooled_teams = 16;

// A family earns a team only when several of its communicators have not.
constexpr std::uint64_t merit_for_a_family = 4 * merit_for_a_team;
constexpr std::size_t most_families = 64;

constexpr int no_tags = -1;

// A call earns one point, and one for every 4 KiB. But size counts only where all ranks hear from all: elsewhere a
// rank that passed another size may never learn of it, and would then go on with other points.
std::uint64_t points_for(Collective collective, std::size_t bytes) {
  const bool all_hear_from_all =
      !traits_of(collective).rooted && collective != Collective::scan && collective != Collective::exscan;
  return 1 + (all_hear_from_all ? bytes / bytes_per_point : 0);
}

// An audit and a one-sided algorithm keep state on other ranks, which a call that fails alone would leave behind.
void let_calls_fail_alone(TeamState& team) {
  if (team.roster.settings.check != true && !team.is_tuned_for_window()) team.roster.monitor.let_calls_fail_alone();
}

}  // namespace

Teams::Teams(Team world)
    : world_(std::move(world)),
      world_record_{MPI_COMM_WORLD, world_.rank(), world_.size(), Verdict::handled, &TeamAccess::state_of(world_)} {
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key_, this), "MPI_Comm_create_keyval");
  let_calls_fail_alone(*world_record_.full);
  self_record_.merit_needed = merit_for_a_team;

  int thread_level = MPI_THREAD_MULTIPLE;
  PMPI_Query_thread(&thread_level);
  const AllSettings& settings = world_record_.full->roster.settings;
  has_families_ =
      on_all_ranks(world_record_.full->roster, thread_level < MPI_THREAD_MULTIPLE && !settings.is_watchful());

  for (int size = 2; size <= std::min(world_.size(), Board::most_ranks); ++size) {
    const Shape shape = Shape::blocked(size, size);
    const Selector selector{shape, settings, MemoryKind::host, settings.section_for(shape)};
    for (const Collective collective : {Collective::reduce, Collective::allreduce}) {
      teamless_limits_[at(size)][index_of(collective)] =
          std::min(selector.direct_limit(collective), selector.smallest_left_to_mpi(collective));
    }
  }
  teamless_limits_[1].fill(bytes_per_point);  // one operand has but one order
}

Teams::Freeing::~Freeing() {
  innermost() = outer_;
  if (record_) teams_.release(*record_);
}

Teams::Freeing*& Teams::Freeing::innermost() {
  [[gnu::tls_model("initial-exec")]] static thread_local Freeing* freeing = nullptr;
  return freeing;
}

Teams::Freeing* Teams::Freeing::of(MPI_Comm communicator) {
  Freeing* freeing = innermost();
  while (freeing != nullptr && freeing->communicator_ != communicator) freeing = freeing->outer_;
  return freeing;
}

// MPI is asked each time. A handle is no key, since a freed communicator's comes back as another's.
Teams::Record* Teams::look_up(MPI_Comm communicator) {
  if (communicator == MPI_COMM_SELF) return &self_record_;
  if (communicator == MPI_COMM_NULL || communicator == MPI_Comm{}) return nullptr;
  Freeing* const freeing = Freeing::of(communicator);
  if (freeing != nullptr && freeing->record_) return freeing->record_.get();

  Record* record = nullptr;
  int known = 0;
  if (PMPI_Comm_get_attr(communicator, key_, static_cast<void*>(&record), &known) != MPI_SUCCESS) return nullptr;
  if (known != 0) return record;

  auto made = std::make_unique<Record>(Record{communicator, rank_in(communicator), ranks_in(communicator)});
  if (is_intercommunicator(communicator)) made->verdict = Verdict::intercommunicator;
  made->merit_needed = merit_for_a_team;
  if (freeing != nullptr) return (freeing->record_ = std::move(made)).get();
  check_mpi(PMPI_Comm_set_attr(communicator, key_, made.get()), "MPI_Comm_set_attr");
  return made.release();  // until forget()
}

int Teams::forget(MPI_Comm communicator, int /*key*/, void* value, void* extra) {
  std::unique_ptr<Record> record{static_cast<Record*>(value)};
  if (Freeing* const freeing = Freeing::of(communicator)) {
    freeing->record_ = std::move(record);
  } else {
    static_cast<Teams*>(extra)->release(*record);
  }
  return MPI_SUCCESS;
}

// Waits for nobody.
void Teams::release(Record& record) {
  drop_light_team(record);
  const std::lock_guard lock{mutex_};
  if (record.pooled != nullptr) record.pooled->idle = !record.full->roster.monitor.may_have_strays();
  if (record.first_tag > 0) free_tags_.push_back(record.first_tag);
}

// One that went wrong is kept with its tags, since messages may be left under them.
void Teams::drop_light_team(Record& record) {
  std::unique_ptr<TeamState> light = std::move(record.light);
  if (!light || !light->roster.monitor.may_have_strays()) return;
  light->channels.abandon();
  record.first_tag = 0;
  const std::lock_guard lock{mutex_};
  retired_.push_back(std::move(light));
}

// The call earns its point and takes its numbers, as it does on those ranks.
void Teams::refuse(Record& record, Collective collective, int root) {
  if (record.full == nullptr) team_for_newcomer(record, {0, root, Action::collective, collective}, Need::if_earned);
  TeamState* const team = team_of(record);
  if (team == nullptr) return;
  if (collective == Collective::gatherv) team->roster.monitor.refuse(Collective::gather, root);
  if (collective == Collective::scatterv) team->roster.monitor.refuse(Collective::scatter, root);
  team->roster.monitor.refuse(collective, root);
}

Verdict Teams::why_no_team(const Record& record) {
  if (record.is_left_to_mpi()) return record.verdict;
  if (record.size == 1) return Verdict::one_rank;
  return record.merit_needed > merit_for_a_team ? Verdict::no_team_left : Verdict::newcomer;
}

bool Teams::goes_without(Record& record, Collective collective, std::size_t bytes) {
  if ((collective == Collective::allreduce && has_families_) || record.light || record.size > Board::most_ranks ||
      record.merit + points_for(collective, bytes) >= record.merit_needed ||
      bytes >= teamless_limits_[at(record.size)][index_of(collective)]) {
    return false;
  }
  const Roster& world = world_record_.full->roster;
  const auto is_near = [&](int member) {
    return member != MPI_UNDEFINED && world.shape.same_node(member, world.rank());
  };
  if (!std::ranges::all_of(members_of(record), is_near)) return false;
  ++record.calls;
  record.merit += points_for(collective, bytes);
  return true;
}

const std::vector<int>& Teams::members_of(Record& record) const {
  if (record.members.empty()) record.members = Group{record.communicator}.translate_all(world_group_);
  return record.members;
}

bool Teams::has_only_heard_of_a_failure(MPI_Comm communicator) noexcept {
  const auto has_heard = [](const Record* record) {
    return record != nullptr && team_of(*record) != nullptr && team_of(*record)->roster.monitor.has_adopted_cause();
  };
  try {
    const Record* const record = find(communicator);
    return has_heard(record) || (record != nullptr && has_heard(record->family));
  } catch (...) {
    return false;
  }
}

// A family's allreduce earns a team only for the next call, so that ranks whose counts differ still meet.
TeamState* Teams::team_for_newcomer(Record& record, Signature call, Need need) {
  const bool suits_family = call.collective == Collective::allreduce && has_families_ && need == Need::always;
  const std::uint64_t earlier_merit =
      std::exchange(record.merit, record.merit + points_for(call.collective, call.bytes));
  ++record.calls;
  if (record.size > 1 && (suits_family ? earlier_merit : record.merit) >= record.merit_needed) {
    make_light(record);
    if (record.light) let_calls_fail_alone(*record.light);
    if (record.light) promote(record, call.collective);
  }
  if (record.full != nullptr || need == Need::if_earned) return record.full;
  if (TeamState* const shared = suits_family ? familys_team(record, call) : nullptr) return shared;
  make_light(record);
  if (record.light) let_calls_fail_alone(*record.light);
  return record.light.get();
}

// A family that has gone wrong has done so on all ranks, since its calls wait for all. Its communicators find another.
TeamState* Teams::familys_team(Record& record, const Signature& call) {
  const auto serves = [&](const Record& family) { return !team_of(family)->roster.monitor.may_have_strays(); };
  if (record.family == nullptr || !serves(*record.family)) {
    const auto known = std::ranges::find_if(
        families_, [&](const Record& family) { return family.members == members_of(record) && serves(family); });
    record.family = known != families_.end() ? &*known : record.light ? nullptr : found_family(record);
    if (record.family == nullptr) return nullptr;
    record.place_in_family = ++record.family->place_in_family;
  }
  Record& family = *record.family;
  family.merit += points_for(call.collective, call.bytes);
  if (family.full == nullptr && family.size > 1 && family.merit >= family.merit_needed) {
    family.communicator = record.communicator;
    promote(family, call.collective);
  }
  if (std::exchange(family.last_served, record.place_in_family) != record.place_in_family) {
    team_of(family)->roster.monitor.rename(name_of_communicator(record.communicator));
  }
  return team_of(family);
}

// It gets the light team. Families are never dropped, so all their ranks know them without a word.
Teams::Record* Teams::found_family(Record& record) {
  make_light(record);
  if (!record.light || !on_all_ranks(record.light->roster, families_.size() < most_families)) return nullptr;
  Record& family = families_.emplace_back(Record{record.communicator, record.rank, record.size});
  family.members = record.members;
  family.light = std::move(record.light);
  family.merit_needed = merit_for_a_family;
  record.first_tag = 0;
  return &family;
}

void Teams::make_light(Record& record) {
  if (record.light || record.is_left_to_mpi()) return;
  // Decided without a word, since another job's ranks may not have the drop-in at all.
  if (std::ranges::count(members_of(record), MPI_UNDEFINED) > 0) record.verdict = Verdict::beyond_the_world;
  if (record.is_left_to_mpi()) return;
  std::vector<Address> addresses;
  addresses.reserve(record.members.size());
  for (const int member : record.members) addresses.push_back({member});

  struct Offer {
    int first_tag;
    int serial;
  };
  record.first_tag = take_tags();
  const Offer mine{record.first_tag, light_teams_made_++};
  std::vector<Offer> offers(at(record.size));
  TeamState& world = TeamAccess::state_of(world_);
  Monitor monitor{record.rank, patience_among_strangers(record.communicator, world.roster.settings)};
  if (monitor.patience().timeout.count() > 0) await_all(record.communicator, monitor);
  monitor.patience().timeout = {};  // `offers` must outlive the request
  MpiRequest request;
  check_mpi(PMPI_Iallgather(&mine, 2, MPI_INT, offers.data(), 2, MPI_INT, record.communicator, request.out()),
            "MPI_Iallgather");
  wait_for(monitor, request);
  if (std::ranges::count(offers, no_tags, &Offer::first_tag) > 0) record.verdict = Verdict::no_team_left;
  if (record.is_left_to_mpi()) return;

  // Tags are reused. What an erroneous call left under them must not pass for this team's data.
  const std::uint64_t seed = at(addresses.front().rank) << 32U | static_cast<std::uint32_t>(offers.front().serial);
  for (std::size_t rank = 0; rank < offers.size(); ++rank) addresses[rank].first_tag = offers[rank].first_tag;
  record.light = make_light_team(world, name_of_communicator(record.communicator), record.rank, std::move(addresses),
                                 (seed + 1) * 0x9e3779b97f4a7c15U);
}

int Teams::take_tags() {
  const std::lock_guard lock{mutex_};
  if (free_tags_.empty()) {
    return next_tag_ > last_tag_ - tags_per_team ? no_tags : std::exchange(next_tag_, next_tag_ + tags_per_team);
  }
  const int tag = free_tags_.back();
  free_tags_.pop_back();
  return tag;
}

// It takes a number, since a rank that passed less may have gone on to the call itself.
void Teams::promote(Record& record, Collective collective) {
  record.light->roster.monitor.enter({0, 0, Action::promotion, collective});
  record.merit_needed = 4 * record.merit;  // should it fail
  if (!adopt_idle(record)) {
    std::unique_lock lock{mutex_};
    const bool has_room = pool_.size() < most_pooled_teams;
    lock.unlock();
    if (!on_all_ranks(record.light->roster, has_room)) return;

    Team team;
    try {
      team = TeamAccess::make(record.communicator, TeamAccess::state_of(world_).roster.settings);
    } catch (const Error&) {
      return;  // on all ranks, and the light team serves on
    }
    lock.lock();
    record.pooled = &pool_.emplace_back(Pooled{std::move(team)});
  }
  record.full = &TeamAccess::state_of(record.pooled->team);
  record.full->roster.monitor.rename(name_of_communicator(record.communicator));
  let_calls_fail_alone(*record.full);
  drop_light_team(record);
}

// Rank 0 proposes a team over the same ranks. It serves if its last communicator has been freed on all of them.
bool Teams::adopt_idle(Record& record) {
  Roster& roster = record.light->roster;
  const auto claim = [&](auto suits) -> Pooled* {
    const std::lock_guard lock{mutex_};
    const auto found = std::ranges::find_if(
        pool_, [&](const Pooled& pooled) { return pooled.idle && suits(TeamAccess::state_of(pooled.team).roster); });
    if (found == pool_.end()) return nullptr;
    found->idle = false;
    return &*found;
  };

  Pooled* claimed = nullptr;
  if (record.rank == 0) {
    const Group members{record.communicator};
    claimed = claim([&](const Roster& other) { return Group{other.all.get()}.compare(members) == MPI_IDENT; });
  }
  const std::uint64_t id =
      minimum(roster, claimed != nullptr ? TeamAccess::state_of(claimed->team).roster.id : no_opinion);
  if (id == no_opinion) return false;
  if (record.rank != 0) claimed = claim([&](const Roster& other) { return other.id == id; });

  if (on_all_ranks(roster, claimed != nullptr)) {
    record.pooled = claimed;
  } else if (claimed != nullptr) {
    const std::lock_guard lock{mutex_};
    claimed->idle = true;
  }
  return record.pooled != nullptr;
}

}  // namespace mullion::detail
