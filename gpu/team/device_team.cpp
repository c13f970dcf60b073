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
      selector_(context.shape, context.settings, MemoryKind::device, context.tuned),
      single_passes_(context.shape, selector_) {
  watch_.begin();
}

DeviceTeam::~DeviceTeam() { withdraw(); }

void DeviceTeam::run(const Call& call, const Extras& extras, const Arithmetic& arithmetic, const CallId& id,
                     LaunchTarget target) {
  enqueue(id.number, [&] {
    const auto& program = programs_.find(call, extras, [&] { return make_program(call, extras, arithmetic); });
    const std::optional single_pass =
        may_be_single_pass(call.signature) ? std::optional{single_pass_for(call, arithmetic, id)} : std::nullopt;
    return launch(program,
                  {.input = call.input,
                   .output = call.output,
                   .arithmetic = arithmetic,
                   .stamp = static_cast<std::uint32_t>(id.digest),
                   .vigil = watch_.vigil(id.number)},
                  single_pass ? &*single_pass : nullptr, id, target);
  });
}

void DeviceTeam::run(const Exchange& exchange, LaunchTarget target) {
  enqueue(context_.monitor.current().number + 1, [&] {
    const int to = exchange.send ? exchange.send->peer : context_.rank();
    const int from = exchange.receive ? exchange.receive->peer : context_.rank();
    connections_.connect(std::array{to, from});
    return launch(std::make_shared<const Program>(device_, context_.rank(), exchange, connections_.slicing_to(to),
                                                  connections_.slicing_to(from)),
                  {.input = exchange.send ? exchange.send->data : nullptr,
                   .output = exchange.receive ? exchange.receive->data : nullptr,
                   .vigil = watch_.vigil(Vigil::message)},
                  nullptr, {}, target);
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

// All ranks get the same answer, since their kernels must meet. A rooted call's buffers differ too much between ranks.
bool DeviceTeam::may_be_single_pass(const Signature& signature) {
  const Slicing& slicing = connections_.connect_nodes().team;
  return heap_.has_had_mapped_region() && signature.bytes >= SinglePassCode::smallest && SinglePass::suits(signature) &&
         (!traits_of(signature.collective).rooted || signature.collective == Collective::broadcast) &&
         context_.size() > 1 && context_.size() <= SinglePass::most_ranks && slicing.fifo_kind != FifoKind::relay &&
         slicing.forced == GpuProtocol::automatic;
}

// It supposes that each peer's buffers lie in the same regions at the same offsets. The kernels find out if that is so.
SinglePassCode DeviceTeam::single_pass_for(const Call& call, const Arithmetic& arithmetic, const CallId& id) {
  SinglePassCode code{context_.rank(), context_.size(), SinglePassCode::no_layout, {arithmetic}};
  std::uint64_t layout = id.digest;
  SinglePass::Buffers buffers{};
  for (const Area area : {Area::input, Area::output}) {
    const std::optional<DeviceHeap::Place> place = heap_.find(area == Area::input ? call.input : call.output);
    if (!place) return code;
    layout = CallId::digest_after(CallId::digest_after(layout, place->id), place->offset);
    for (std::size_t rank = 0; rank < place->parts.size(); ++rank)
      buffers[rank][static_cast<std::size_t>(area)] = place->parts[rank].address + place->offset;
  }
  const SinglePass& pass = single_passes_.find(call, call.in_place ? SinglePass::Ranks{}.set() : SinglePass::Ranks{});
  std::size_t done = 0;
  if (pass.is_possible() && pass.fill(code.folds, done, SinglePass::Ranks{}.set(at(context_.rank())), buffers))
    code.layout = layout | 1U;
  return code;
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

bool DeviceTeam::launch(const std::shared_ptr<const Program>& program, Execution execution,
                        const SinglePassCode* single_pass, const CallId& id, LaunchTarget target) {
  if (program->steps().empty()) return false;
  if (target.is_captured && connections_.relay().serves(*program)) {
    fail(ErrorCode::unsupported, "rank ", context_.rank(),
         " cannot capture a call in a graph, since its GPU cannot map a peer's");
  }
  execution.fifos = connections_.table();
  launches_.start(program, execution, single_pass, id, target);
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
  launches_.has_uncounted() = true;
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

bool DeviceTeam::advance() noexcept { return work() || (launches_.has_uncounted() && !context_.monitor.is_broken()); }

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
    monitor.break_off_later_calls();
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
  launches_.has_uncounted() = false;
  watch_.stop();
}

bool DeviceTeam::may_end_now() const { return !WaitingKernels::any_counted_runs(); }

void DeviceTeam::disconnect() noexcept {
  withdraw();
  heap_.disconnect();
  connections_.disconnect();
}

bool DeviceTeam::sends_finished() { return connections_.sends_finished() && heap_.proxy().sends_finished(); }

}  // namespace mullion::detail
