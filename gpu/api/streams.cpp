// The public calls on a stream.
#include <mullion/gpu.hpp>

#include "coll/api/prepared_call.hpp"
#include "gpu/runtime/runtime.hpp"
#include "gpu/team/device_team.hpp"
#include "rma/messages/messages.hpp"

namespace mullion::detail {
namespace {

LaunchTarget target_of(gpu::Stream stream, bool crosses_nodes) {
  auto* const handle = static_cast<hipStream_t>(stream.handle());
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  check_gpu(hipStreamIsCapturing(handle, &status), "hipStreamIsCapturing");
  const bool is_captured = status != hipStreamCaptureStatusNone;
  if (is_captured && crosses_nodes) fail(ErrorCode::unsupported, "a call across nodes cannot be captured in a graph");
  return {handle, is_captured};
}

Arithmetic checked_arithmetic(const Call& call, Op op, int ranks) {
  const Signature& signature = call.signature;
  if (!traits_of(signature.collective).reduces) return {};
  if (signature.op == Op::Kind::function || signature.op == Op::Kind::commutative_function)
    fail(ErrorCode::unsupported, "a function cannot run on the GPU; leave out gpu::on");
  if (!reduces_on_device(signature.type, op)) {
    fail(ErrorCode::unsupported, "the GPU reduces types of up to 64 bits, not ", signature.type, "; leave out gpu::on");
  }
  if (call.in_place && signature.collective == Collective::reduce_scatterv) {
    fail(ErrorCode::unsupported, "it cannot be in place");
  }
  return Arithmetic::of(signature.type, op, ranks);
}

void check_buffers(const Call& call, const Extras& extras, const TeamContext& context, Device device) {
  const Signature& signature = call.signature;
  const CollectiveTraits& traits = traits_of(signature.collective);
  const auto is_used = [&](Extent extent, const Layout* layout) {
    if (blocks_in(extent, context.size(), context.rank() == signature.root) == 0) return false;
    return (traits.counts == Counts::equal ? signature.bytes : layout != nullptr ? layout->total() : extras.own) > 0;
  };
  if (is_used(traits.input, extras.input)) check_buffer(call.input, device, "the input");
  if (is_used(traits.output, extras.output)) check_buffer(call.output, device, "the output");
}

// A bad call takes a number too, as on the host.
void enqueue(TeamState& team, Call call, const Extras& extras, Op op, gpu::Stream stream) {
  TeamContext& context = team.context;
  if (context.monitor.is_broken()) context.monitor.check();
  call.signature.action = Action::stream_collective;
  Arithmetic arithmetic;
  LaunchTarget target;
  try {
    if (traits_of(call.signature.collective).is_neighborhood || is_w_form(call.signature.collective))
      fail(ErrorCode::unsupported, "it runs only on the host; leave out gpu::on");
    arithmetic = checked_arithmetic(call, op, context.size());
    check_buffers(call, extras, context, DeviceTeam::of(team).device());
    target = target_of(stream, context.shape.nodes() > 1);
  } catch (const Error& error) {
    context.monitor.refuse();
    fail(error.code(), call.signature.collective, " on a stream, on rank ", context.rank(), ": ", error.what());
  }
  const CallId id = context.monitor.enter(call.signature);
  if (context.settings.check == true) audit_now(team, call, extras, id);
  DeviceTeam::of(team).run(call, extras, arithmetic, id, target);
}

void enqueue(TeamState& team, const Exchange& exchange, gpu::Stream stream) {
  DeviceTeam& gpu = DeviceTeam::of(team);
  const int rank = team.context.rank();
  const std::optional<MessageDescriptor>& send = exchange.send;
  const std::optional<MessageDescriptor>& receive = exchange.receive;
  LaunchTarget target;
  naming_rank(rank, [&] {
    const bool sends_to_itself = send && send->peer == rank;
    if (sends_to_itself != (receive && receive->peer == rank) || (sends_to_itself && send->label != receive->label)) {
      fail(ErrorCode::invalid_argument,
           "on a stream, a rank sends to itself only by a sendrecv with one count and type");
    }
    if (send && send->label.bytes > 0) check_buffer(send->data, gpu.device(), "the input of a send on a stream");
    if (receive && receive->label.bytes > 0)
      check_buffer(receive->data, gpu.device(), "the output of a receive on a stream");
    const auto is_far = [&](const auto& half) { return half && !team.context.shape.same_node(half->peer, rank); };
    target = target_of(stream, is_far(send) || is_far(receive));
  });
  gpu.run(exchange, target);
}

}  // namespace

void enqueue_collective(Collective collective, const Team& team, const Arguments& arguments, gpu::Stream stream) {
  TeamState& state = TeamAccess::state_of(team);
  guarded(state, [&] {
    Extras extras;
    const Call call = admit(collective, state.context, arguments, &extras);
    enqueue(state, call, extras, arguments.particulars.op.op, stream);
  });
}

void enqueue_messages(const Team& team, const Halves& halves, gpu::Stream stream) {
  TeamState& state = TeamAccess::state_of(team);
  guarded(state, [&] { enqueue(state, exchange_for(state.context, halves), stream); });
}

void enqueue_plan(const Prepared& call, gpu::Stream stream) {
  if (const auto* const messages = dynamic_cast<const PreparedExchange*>(&call)) {
    return guarded(messages->team(), [&] { enqueue(messages->team(), messages->exchange(), stream); });
  }
  const auto* const collective = dynamic_cast<const PreparedCall*>(&call);
  if (collective == nullptr) fail(ErrorCode::unsupported, "start: this plan's call cannot run on a stream");
  const CheckedCall& checked = collective->checked();
  checked.check_regions();
  guarded(*checked.team, [&] { enqueue(*checked.team, checked.call, collective->extras(), collective->op(), stream); });
}

}  // namespace mullion::detail

namespace mullion::gpu {

TeamHandle connect(const Team& team) {
  detail::TeamState& state = detail::TeamAccess::state_of(team);
  return {guarded(state, [&] {
    state.context.monitor.enter({.action = detail::Action::gpu_connection});
    return detail::DeviceTeam::on_all_ranks(state).connect();
  })};
}

void synchronize(const Team& team, Stream stream) {
  detail::TeamState& state = detail::TeamAccess::state_of(team);
  detail::admit_thread();
  auto* const gpu = static_cast<detail::DeviceTeam*>(state.on_device.get());
  auto* const handle = static_cast<hipStream_t>(stream.handle());
  detail::wait_out([&] {
    const detail::BesideCapture beside_capture;
    const bool has_finished = detail::is_finished(hipStreamQuery(handle), "hipStreamQuery");
    if (gpu != nullptr) gpu->advance();
    return has_finished;
  });
  team.check();
}

}  // namespace mullion::gpu
