#include "bindings/pmpi/drop_in.hpp"

#include <cstdio>
#include <thread>

#include "lib/immortal.hpp"
#include "rma/mpi/awareness.hpp"
#include "rma/team/agreement.hpp"

namespace mullion::detail {

void DropIn::start() noexcept {
  try {
    static Immortal<DropIn> instance;
    instance.value.set_up();
    running.store(&instance.value, std::memory_order_release);  // pairs with the load in current()
  } catch (const std::exception& failure) {
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) std::fprintf(stderr, "mullion: leaving all calls to MPI: %s\n", failure.what());
  }
}

void DropIn::set_up() {
  report.hook_finalize();
  Team world = TeamAccess::enrol(MPI_COMM_WORLD, {});
  TeamState& state = TeamAccess::state_of(world);
  const AllSettings& settings = state.context.settings;
  mode_ = settings.pmpi.value_or(DropInMode::on);
  if (mode_ == DropInMode::on && settings.is_watchful()) mode_ = DropInMode::always;  // MPI's calls are not watched
  skipped_ = mode_ == DropInMode::off ? FunctionSet{}.set() : settings.pmpi_skip.value_or(FunctionSet{});
  if (mode_ == DropInMode::off) reason_to_skip_ = Verdict::off;
  settings_ = &settings;
  const GpuPresence gpu = skipped_.all() ? GpuPresence::none : gpu_presence();
  if (!on_all_ranks(state.context, gpu != GpuPresence::foreign)) {
    skipped_.set();
    reason_to_skip_ = Verdict::foreign_gpu;
  }
  has_gpu_aware_mpi_ = !on_all_ranks(state.context, gpu != GpuPresence::usable || !mpi_takes_device_memory(settings));
  reduces_on_gpus_ = !on_all_ranks(state.context, gpu != GpuPresence::usable) &&
                     on_all_ranks(state.context, gpu != GpuPresence::usable ||
                                                     device_runtime()->makes_single_passes(settings.gpu_single_pass));
  if (!skipped_.all()) {
    const Verdict verdict_on_windows = judge_windows(state);
    teams.emplace(std::move(world), verdict_on_windows == Verdict::handled && settings.pmpi_alloc_mem == true);
    state.channels.open();
    state.open_window_if_tuned_for();
    communicators.emplace(*teams);
    packer.emplace();
    requests.emplace(*packer);
    verdict_on_deferring_ = prepare_to_defer(state);
    verdict_on_messages_ = judge_messages(state.context);
    windows.emplace(*communicators, datatypes, *packer, verdict_on_windows);
  }
  if (verdict_on_messages_ == Verdict::handled) {
    claimed.emplace(messages.emplace(*communicators, datatypes, *packer));
  }

  report.start(state.context);
  call_in_finalize(stop, this);  // before the teams end
}

bool DropIn::skips_all_deferred() const {
  for (std::size_t i = 0; i < function_count; ++i) {
    const CollectiveFunction function = function_at(i);
    if (function.form != MpiForm::blocking && !skips(function) && !to_string(function).empty()) return false;
  }
  return true;
}

// A rank that is blocked in MPI must go on serving its peers. A thread can do that only for what needs no MPI call.
Verdict DropIn::prepare_to_defer(TeamState& world) {
  TeamContext& context = world.context;
  if (skips_all_deferred()) return Verdict::skipped;
  const std::span<const int> node = context.shape.node_ranks(context.rank());
  const int next = node[at(context.shape.local_rank(context.rank()) + 1) % node.size()];
  if (!on_all_ranks(context, context.endpoint.transport().has_ring_to(next) && !world.is_tuned_for_window()))
    return Verdict::deferred_by_mpi;
  return start_background_thread(context) ? Verdict::handled : Verdict::no_thread;
}

bool DropIn::start_background_thread(TeamContext& world) {
  const bool is_alone = world.shape.node_ranks(world.rank()).size() == 1;
  TaggedTransport& transport = world.endpoint.transport();
  try {
    if (!is_alone && !background_) background_.emplace(transport.doorbell(), transport);
  } catch (const Error&) {  // The vote tells.
  }
  if (on_all_ranks(world, background_ || is_alone)) return true;
  background_.reset();
  return false;
}

// An MPI may take device memory without saying so, as Open MPI 4 does over UCX. So only the user can rule that out.
// MULLION_GPU_AWARE_MPI=off alone does not: it is also for an MPI that takes such memory, but not beside a kernel.
bool DropIn::may_pass_device_memory() const {
  return gpu_presence() != GpuPresence::none &&
         (settings_->gpu_aware_mpi != GpuAwareMpi::off || settings_->pmpi != DropInMode::always);
}

Verdict DropIn::judge_windows(TeamState& world) const {
  if (skipped_[windows_in_set]) return Verdict::skipped;
  if (!on_all_ranks(world.context, !may_pass_device_memory())) return Verdict::gpu_messages;
  return world.one_sided_heap.open_within_nodes() ? Verdict::handled : Verdict::no_room;
}

// Each ring is mapped now, while all ranks can still hear of a failure. It gets its pages when it is used.
Verdict DropIn::judge_messages(TeamContext& world) {
  if (skipped_[messages_in_set]) return Verdict::skipped;
  if (!on_all_ranks(world, !may_pass_device_memory())) return Verdict::gpu_messages;
  const auto has_ring = [&](int rank) { return world.endpoint.transport().has_ring_to(rank); };
  if (!on_all_ranks(world, std::ranges::all_of(world.shape.node_ranks(world.rank()), has_ring)))
    return Verdict::no_ring;
  return start_background_thread(world) ? Verdict::handled : Verdict::no_thread;
}

void DropIn::count_message(MessageFunction function, MPI_Comm communicator, Outcome outcome,
                           Report::Clock::time_point start) {
  const CommunicatorState* const state = communicators ? communicators->find(communicator) : nullptr;
  if (state != nullptr && state->verdict != Verdict::unseen && !Bypass::is_on()) report.count(function, outcome, start);
}

bool DropIn::hides_device_memory() const {
  return teams && device_runtime() != nullptr && !mpi_takes_device_memory(*settings_);
}

int DropIn::stop(MPI_Comm /*communicator*/, int /*key*/, void* value, void* /*extra*/) {
  DropIn& self = *static_cast<DropIn*>(value);
  try {  // A receive whose request the program has freed must still be matched.
    if (self.may_fall_back()) self.messages->fallback->prepare_to_block();
  } catch (const std::exception& failure) {
    raise(MPI_COMM_WORLD, failure);
  }
  running.store(nullptr);
  self.background_.reset();
  if (self.requests) self.requests->close();
  if (self.claimed) self.claimed->close();
  if (self.messages) self.messages->held.withdraw();
  if (self.may_fall_back()) self.messages->transport.advance_until_closed();  // in the background thread's place
  if (self.windows) self.windows->close();
  self.packer.reset();
  self.report.stop();
  return MPI_SUCCESS;
}

int DropIn::raise(MPI_Comm communicator, const std::exception& failure) noexcept {
  int rank = 0;
  PMPI_Comm_rank(communicator, &rank);
  const auto* const ours = dynamic_cast<const Error*>(&failure);
  const Error error = ours != nullptr ? *ours : lack_of_memory(rank);
  // The rank that found it speaks. The others give it time to, since the handler may end the job.
  DropIn* const self = current();
  const CommunicatorState* state = nullptr;
  try {
    if (rank != 0 && self != nullptr && self->teams) state = self->communicators->find(communicator);
  } catch (...) {  // Then this rank speaks too.
  }
  if (state == nullptr || !self->teams->has_only_heard_of_a_failure(*state)) {
    std::fprintf(stderr, "mullion: %s\n", error.what());
  } else {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  const ErrorCode code = error.code();
  const int status = code == ErrorCode::out_of_memory ? MPI_ERR_NO_MEM
                     : code == ErrorCode::mismatch    ? MPI_ERR_NOT_SAME
                     : code == ErrorCode::invalid_argument
                         ? MPI_ERR_TRUNCATE  // MPI has refused all but sizes that differ
                         : MPI_ERR_OTHER;
  return refuse(communicator, status);
}

}  // namespace mullion::detail
