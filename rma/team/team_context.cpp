#include "rma/team/team_context.hpp"

#include <cstdio>
#include <numeric>
#include <random>
#include <tuple>

#include "lib/system/pages.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/placement.hpp"
#include "rma/team/registry.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

constexpr std::chrono::minutes usual_stall_warning{5};

Monitor::WaitPolicy wait_policy_of(const Settings& settings) {
  return {settings.timeout.value_or(std::chrono::nanoseconds{}), settings.stall_warning.value_or(usual_stall_warning)};
}

// Until the ranks have agreed, each waits as long as it was told to. A bad value is reported when they agree.
Settings own_settings(const Settings& given) {
  try {
    return static_cast<Settings>(read_settings(given, environment()));
  } catch (const Error&) {
    return {};
  }
}

void await_barrier(MPI_Comm communicator, Monitor& monitor) {
  MpiRequest request;
  check_mpi(PMPI_Ibarrier(communicator, request.out()), "MPI_Ibarrier");
  wait_for(monitor, request);
}

void warn_of_near_misses() {
  if (!registry().first_reading_of_settings() || rank_in(MPI_COMM_WORLD) != 0) return;
  for (const std::string& warning : near_misses(environment())) std::fprintf(stderr, "mullion: %s\n", warning.c_str());
}

AllSettings agree_on_settings(TeamContext& context, const Settings& given) {
  warn_of_near_misses();
  AllSettings settings;
  all_or_none(context, [&] { settings = read_settings(given, environment()); });

  // Launchers often pass the environment to the first host only, and a team's rank 0 need not be there.
  const std::vector<std::optional<std::string>> own = settings_as_text(settings);
  std::vector<std::uint64_t> first_with(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) first_with[i] = own[i] ? at(context.rank()) : no_value;
  first_with.push_back(gpu_presence() != GpuPresence::none ? at(context.rank()) : no_value);  // to save a round
  minimum(context, first_with);
  context.may_have_gpus = first_with.back() != no_value;
  std::vector<std::optional<SettingValue>> own_values(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    const auto rank = static_cast<int>(first_with[i]);
    if (first_with[i] != no_value) own_values[i] = {rank, broadcast_text(context, own[i].value_or(""), rank)};
  }
  all_or_none(context, [&] { complete_settings(settings, context.rank(), own_values); });
  return settings;
}

// Rank 0 reads it, so that thousands do not. But the file may be on another rank's host alone.
std::shared_ptr<const TuningFile> share_tuning_file(TeamContext& context, const std::string& path) {
  std::string contents;
  std::optional<Error> failure;
  const auto first_reader = [&](bool tries) {
    try {
      if (tries) contents = TuningFile::read(path);
    } catch (const Error& error) {
      failure = error;
    }
    return minimum(context, tries && !failure ? at(context.rank()) : no_value);
  };
  std::uint64_t reader = first_reader(context.rank() == 0);
  if (reader == no_value) reader = first_reader(context.rank() != 0);
  if (reader == no_value) throw_if_any(context, failure);
  return std::make_shared<const TuningFile>(
      TuningFile::parse(broadcast_text(context, contents, static_cast<int>(reader)), path));
}

Trace* trace_for(const Settings& settings) {
  const std::string name = settings.trace.value_or("");
  return name.empty() ? nullptr : &Trace::named(name, rank_in(MPI_COMM_WORLD));
}

// All ranks have just arrived.
Endpoint first_endpoint(Communicator own) {
  std::random_device source;
  std::uint64_t id =
      rank_in(own.get()) == 0 ? std::uniform_int_distribution<std::uint64_t>{1, no_value - 1}(source) : 0;
  combine_by_mpi(own.get(), {&id, 1}, MPI_BOR);
  return {std::move(own), id};
}

Shape shape_of(const Shape& whole, std::span<const int> members) {
  std::vector<Locality> localities(members.size());
  std::ranges::transform(members, localities.begin(), [&](int member) { return whole.locality_of(member); });
  return Shape{std::move(localities)};
}

// Ranks that cannot yet exchange messages cannot choose who warns, so the first and the last do.
Monitor::WaitPolicy wait_policy_before_team(MPI_Comm communicator, const Settings& settings) {
  const int rank = rank_in(communicator);
  Monitor::WaitPolicy wait_policy = wait_policy_of(settings);
  if (rank != 0 && rank != ranks_in(communicator) - 1) wait_policy.stall_warning = {};
  return wait_policy;
}

}  // namespace

TeamContext::TeamContext(Communicator own, const AllSettings& given)
    : agreement_tag(Tag::bootstrap),
      endpoint(first_endpoint(std::move(own))),
      monitor(rank(), wait_policy_of(own_settings(given))) {
  monitor.use_messages(endpoint);
}

void TeamContext::convene(const AllSettings& given, const std::vector<int>& machine_ranks, std::string name) {
  settings = agree_on_settings(*this, given);
  monitor.wait_policy() = wait_policy_of(settings);
  const std::string tune_file = settings.tune_file.value_or("");
  settings.tuning = given.tuning || tune_file.empty() ? given.tuning : share_tuning_file(*this, tune_file);
  if (!settings.trace.value_or("").empty()) all_or_none(*this, [&] { trace = trace_for(settings); });
  find_places(*this, machine_ranks, std::move(name));
  tuned = settings.section_for(shape);
}

TeamContext::TeamContext(const TeamContext& parent, std::span<const int> members, std::uint64_t context_id)
    : can_share_windows(parent.can_share_windows),
      may_have_gpus(parent.may_have_gpus),
      can_map_neighbours(parent.can_map_neighbours),
      endpoint(parent.endpoint, members, context_id),
      monitor(rank(), wait_policy_of(parent.settings)),
      shape(shape_of(parent.shape, members)),
      settings(parent.settings),
      tuned(settings.section_for(shape)),
      trace(parent.trace) {
  monitor.use_messages(endpoint);
  monitor.use_directory(parent.monitor.directory().subset(members));
}

MPI_Comm TeamContext::communicator() {
  const MpiLink& mpi = endpoint.transport().mpi();
  if (endpoint.made_transport()) return mpi.communicator();
  if (all_.get() != MPI_COMM_NULL) return all_.get();
  std::vector<int> ranks(at(size()));
  std::iota(ranks.begin(), ranks.end(), 0);
  all_ = mpi.communicator_of(endpoint.in_transport(ranks), id());
  return all_.get();
}

MPI_Comm TeamContext::node_communicator() {
  if (node_.get() != MPI_COMM_NULL) return node_.get();
  node_ = endpoint.transport().mpi().communicator_of(endpoint.in_transport(shape.node_ranks(rank())), id() + 1);
  return node_.get();
}

void TeamContext::end() {
  windows.free_all();
  all_ = {};
  node_ = {};
  if (endpoint.made_transport()) return endpoint.transport().close();
  endpoint.transport().close_context(id());
  --endpoint.transport().unended_subteams;
}

// Two barriers, of which the vote is the first: a rank that comes after the others have given up passes one.
Communicator copy_when_all_arrive(MPI_Comm parent, const Settings& given) {
  constexpr std::size_t enough_to_begin = std::size_t{1} << 20U;
  static constexpr int nobody = std::numeric_limits<int>::max();
  struct Voter {
    Voter(int rank, Monitor::WaitPolicy wait_policy) : monitor(rank, wait_policy) {}
    Monitor monitor;
    int first_without = nobody;
  };
  std::unique_ptr<Voter> voter;
  try {
    if (Mapping{enough_to_begin}.data() != nullptr)
      voter = std::make_unique<Voter>(rank_in(parent), wait_policy_before_team(parent, own_settings(given)));
  } catch (const std::bad_alloc&) {  // Then it votes for itself.
  }
  int own_rank = rank_in(parent);
  int& first_without = voter ? voter->first_without : own_rank;
  MpiRequest vote;
  check_mpi(PMPI_Iallreduce(MPI_IN_PLACE, &first_without, 1, MPI_INT, MPI_MIN, parent, vote.out()), "MPI_Iallreduce");
  try {
    voter ? wait_for(voter->monitor, vote) : vote.await();
  } catch (...) {
    if (vote.is_pending()) std::ignore = voter.release();  // A collective cannot be cancelled, so MPI may yet write.
    throw;
  }
  if (!voter || first_without != nobody) throw lack_of_memory(first_without);
  await_barrier(parent, voter->monitor);
  return Communicator::copy_of(parent);
}

}  // namespace mullion::detail
