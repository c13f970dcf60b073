#include "gpu/team/device_team.hpp"

#include "coll/execute/plan_cache.hpp"
#include "coll/schedule/schedule.hpp"
#include "gpu/runtime/runtime.hpp"
#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

std::optional<Timeline> timeline_for(const TeamContext& context, Device device) {
  const std::string name = context.settings.trace.value_or("");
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
  if (team.context.monitor.is_broken()) team.context.monitor.check();
  if (!team.on_device) {
    team.on_device = std::make_unique<DeviceTeam>(team.context, current_device());
    team.work.add(*team.on_device);
  }
  return static_cast<DeviceTeam&>(*team.on_device);
}

DeviceTeam& DeviceTeam::on_all_ranks(TeamState& team) {
  all_or_none(team.context, [&] { naming_rank(team.context.rank(), [&] { of(team); }); });
  return of(team);
}

DeviceTeam::DeviceTeam(TeamContext& context, Device device)
    : context_(context),
      device_(device),
      watch_(context, device),
      launches_(device, timeline_for(context, device)),
      heap_(context, device),
      connections_(context, device),
      selector_(context.shape, context.settings, MemoryKind::device) {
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

void DeviceTeam::run(const Exchange& exchange, hipStream_t stream) {
  enqueue(context_.monitor.current().number + 1, [&] {
    const int to = exchange.send ? exchange.send->peer : context_.rank();
    const int from = exchange.receive ? exchange.receive->peer : context_.rank();
    connections_.connect(std::array{to, from});
    return launch(std::make_shared<const Program>(device_, context_.rank(), exchange, connections_.slicing_to(to),
                                                  connections_.slicing_to(from)),
                  {.input = exchange.send ? exchange.send->data : nullptr,
                   .output = exchange.receive ? exchange.receive->data : nullptr,
                   .vigil = watch_.vigil(Vigil::message)},
                  {}, stream);
  });
}

std::shared_ptr<const Program> DeviceTeam::make_program(const Call& call, const Extras& extras,
                                                        const Arithmetic& arithmetic) {
  Slicing slicing = connections_.connect_nodes().team;
  const Selection selection = selector_.select(call.signature.collective, call.signature.bytes);
  slicing.longest_slice = selection.slice_bytes;
  std::vector<Step> schedule = Schedule::build(selection.algorithm->recipe, context_.shape, context_.rank(),
                                               problem_of(call, extras, selection));
  connections_.connect(peers_of(schedule));
  return std::make_shared<const Program>(device_, std::move(schedule), arithmetic, slicing);
}

// `start` says whether the kernel needs the relay. Unless a thread drives that, the call has to.
template <class Start>
void DeviceTeam::enqueue(std::uint64_t number, Start start) {
  Monitor& monitor = context_.monitor;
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
  const Slicing slicing = [&] {
    try {
      return connections_.connect_nodes().node;
    } catch (...) {  // The other ranks wait for this one's answer.
      throw context_.monitor.break_off_for_exception(context_.monitor.current().number);
    }
  }();
  const FifoTable& table = connections_.table();
  lock.unlock();
  if (barrier_ == nullptr) barrier_ = heap_.allocate_for_kernels((at(context_.size()) + 1) * sizeof(std::uint64_t));
  may_have_own_kernels_ = true;
  schedule();
  return {context_.rank(),
          context_.size(),
          slicing.protocol_for(table.capacity(GpuProtocol::ll)),
          slicing.protocol_for(table.capacity(GpuProtocol::ll128)),
          watch_.vigil(Vigil::own_kernel),
          table,
          barrier_};
}

void DeviceTeam::settle() noexcept {
  wait_out([&] { return !work(); });
}

bool DeviceTeam::advance() noexcept { return work() || (may_have_own_kernels_ && !context_.monitor.is_broken()); }

// True while calls on streams are unfinished.
bool DeviceTeam::work() noexcept {
  Monitor& monitor = context_.monitor;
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
    context_.monitor.break_off({ErrorCode::aborted, text("an exception took rank ", context_.rank(),
                                                         " out of the team while it had calls on a stream")},
                               context_.monitor.current().number + 1);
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

bool DeviceTeam::sends_finished() { return connections_.sends_finished() && heap_.proxy().sends_finished(); }

}  // namespace mullion::detail
