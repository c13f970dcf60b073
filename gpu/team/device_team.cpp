#include "gpu/team/device_team.hpp"

#include "coll/execute/plan_cache.hpp"
#include "coll/schedule/schedule.hpp"
#include "gpu/runtime/runtime.hpp"
#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

std::optional<Timeline> timeline_for(const Roster& roster, Device device) {
  const std::string name = roster.settings.trace.value_or("");
  return name.empty() ? std::nullopt : std::optional<Timeline>{std::in_place, name, device};
}

std::vector<int> peers_of(const std::vector<Step>& schedule) {
  std::vector<int> peers;
  for (const Step& step : schedule) {
    for (const Source& source : step.sources) {
      if (source.peer) peers.push_back(*source.peer);
    }
    peers.insert(peers.end(), step.receivers.begin(), step.receivers.end());
  }
  return peers;
}

}  // namespace

DeviceTeam& DeviceTeam::of(TeamState& team) {
  static std::mutex making;
  const std::lock_guard lock{making};
  if (team.roster.monitor.is_broken()) team.roster.monitor.check();
  if (!team.on_device) {
    team.on_device = std::make_unique<DeviceTeam>(team.roster, current_device());
    team.work.add(*team.on_device);
  }
  return static_cast<DeviceTeam&>(*team.on_device);
}

DeviceTeam& DeviceTeam::on_all_ranks(TeamState& team) {
  all_or_none(team.roster, [&] { naming_rank(team.roster.rank(), [&] { of(team); }); });
  return of(team);
}

DeviceTeam::DeviceTeam(Roster& roster, Device device)
    : roster_(roster),
      device_(device),
      watch_(roster, device),
      launches_(device, timeline_for(roster, device)),
      heap_(roster, device),
      connections_(roster, device),
      selector_(roster.shape, roster.settings, MemoryKind::device) {
  watch_.begin();
}

DeviceTeam::~DeviceTeam() { withdraw(); }

void DeviceTeam::run(const Call& call, const Extras& extras, const Arithmetic& arithmetic, const CallId& id,
                     hipStream_t stream) {
  enqueue(id.number, [&] {
    return launch(programs_.find(call, extras, [&] { return make_program(call, extras, arithmetic); }),
                  {.input = call.input,
                   .output = call.output,
                   .arithmetic = arithmetic,
                   .stamp = static_cast<std::uint32_t>(id.digest),
                   .vigil = watch_.vigil(id.number)},
                  id, stream);
  });
}

void DeviceTeam::run(const Errand& errand, hipStream_t stream) {
  enqueue(roster_.monitor.current().number + 1, [&] {
    const int to = errand.send ? errand.send->peer : roster_.rank();
    const int from = errand.receive ? errand.receive->peer : roster_.rank();
    connections_.connect(std::array{to, from});
    return launch(std::make_shared<const Program>(device_, roster_.rank(), errand, connections_.passage_to(to),
                                                  connections_.passage_to(from)),
                  {.input = errand.send ? errand.send->data : nullptr,
                   .output = errand.receive ? errand.receive->data : nullptr,
                   .vigil = watch_.vigil(Vigil::message)},
                  {}, stream);
  });
}

std::shared_ptr<const Program> DeviceTeam::make_program(const Call& call, const Extras& extras,
                                                        const Arithmetic& arithmetic) {
  Passage passage = connections_.connect_nodes().team;
  const Selection selection = selector_.select(call.signature.collective, call.signature.bytes);
  passage.longest_slice = selection.slice_bytes;
  std::vector<Step> schedule =
      Schedule::build(selection.algorithm->recipe, roster_.shape, roster_.rank(), problem_of(call, extras, selection));
  connections_.connect(peers_of(schedule));
  return std::make_shared<const Program>(device_, std::move(schedule), arithmetic, passage);
}

// `start` says whether the kernel needs the relay. Unless a thread drives that, the call has to.
template <class Start>
void DeviceTeam::enqueue(std::uint64_t number, Start start) {
  Monitor& monitor = roster_.monitor;
  bool is_relayed = false;
  try {
    const std::lock_guard lock{mutex_};
    is_relayed = start();
    schedule();
  } catch (...) {
    throw monitor.break_off_for_exception(number);
  }
  if (!is_relayed || registry().has_progress_thread()) return;
  settle();
  if (monitor.is_broken()) monitor.check();
}

bool DeviceTeam::launch(const std::shared_ptr<const Program>& program, Execution execution, const CallId& id,
                        hipStream_t stream) {
  if (program->steps().empty()) return false;
  execution.fifos = connections_.table();
  launches_.start(program, execution, id, stream);
  return connections_.relay().expect(*program);
}

TeamOnDevice DeviceTeam::connect() {
  std::unique_lock lock{mutex_};
  const Passage passage = [&] {
    try {
      return connections_.connect_nodes().node;
    } catch (...) {  // The other ranks wait for this one's answer.
      throw roster_.monitor.break_off_for_exception(roster_.monitor.current().number);
    }
  }();
  const FifoTable& table = connections_.table();
  lock.unlock();
  if (barrier_ == nullptr) barrier_ = heap_.allocate_for_kernels((at(roster_.size()) + 1) * sizeof(std::uint64_t));
  may_have_own_kernels_ = true;
  schedule();
  return {roster_.rank(),
          roster_.size(),
          passage.protocol_for(table.capacity(GpuProtocol::ll)),
          passage.protocol_for(table.capacity(GpuProtocol::ll128)),
          watch_.vigil(Vigil::own_kernel),
          table,
          barrier_};
}

void DeviceTeam::settle() noexcept {
  wait_out([&] { return !work(); });
}

bool DeviceTeam::advance() noexcept { return work() || (may_have_own_kernels_ && !roster_.monitor.is_broken()); }

// True while calls on streams are unfinished.
bool DeviceTeam::work() noexcept {
  Monitor& monitor = roster_.monitor;
  bool has_kernels = true;
  try {
    has_kernels = !launches_.retire();
    if (monitor.is_broken()) monitor.check();
    const std::optional<int> relayed_peer = connections_.relay().advance();
    watch_.look(has_kernels ? std::nullopt : relayed_peer);
    return has_kernels || relayed_peer;
  } catch (...) {
    monitor.break_off_for_exception(monitor.current().number + 1);
    return has_kernels;
  }
}

void DeviceTeam::let_go_of_all(Departure how) noexcept {
  if (how == Departure::by_exception && work()) {
    roster_.monitor.break_off({ErrorCode::aborted, text("an exception took rank ", roster_.rank(),
                                                        " out of the team while it had calls on a stream")},
                              roster_.monitor.current().number + 1);
  }
  settle();
  may_have_own_kernels_ = false;
  watch_.stop();
}

bool DeviceTeam::may_end_now() const { return !Launches::any_in_flight(); }

void DeviceTeam::disconnect() noexcept {
  withdraw();
  heap_.disconnect();
  connections_.disconnect();
}

bool DeviceTeam::sends_finished() { return connections_.sends_finished() && heap_.porter().sends_finished(); }

}  // namespace mullion::detail
