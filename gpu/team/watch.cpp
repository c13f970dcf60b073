#include "gpu/team/watch.hpp"

#include <atomic>
#include <bit>
#include <memory>

#include "gpu/execute/program.hpp"
#include "gpu/runtime/runtime.hpp"
#include "gpu/runtime/vendor.hpp"
#include "rma/mpi/progress.hpp"

namespace mullion::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto long_wait = 10ms;
constexpr auto between_looks = 1ms;
constexpr auto longest_gap = 100ms;  // between looks, for a wait to count as unbroken

}  // namespace

KernelWatch::KernelWatch(TeamContext& context, Device device)
    : context_(context),
      alarm_(gpu_runtime().take_pinned(device, sizeof(Alarm))),
      failed_(gpu_runtime().take_on(device, sizeof(std::uint32_t))),
      tick_(tick_length(device)) {
  std::construct_at(&alarm());
  gpu_runtime().zero(device, {failed_.get(), sizeof(std::uint32_t)});
}

void KernelWatch::begin() {
  context_.monitor.use_watchdog(*this, reinterpret_cast<const std::atomic<std::uint32_t>&>(alarm().raised));
}

Vigil KernelWatch::vigil(std::uint64_t call) const {
  const auto in_ticks = [&](std::chrono::nanoseconds time) {
    return static_cast<std::uint64_t>((time + tick_ - 1ns) / tick_);
  };
  return {&alarm(), reinterpret_cast<std::uint32_t*>(failed_.get()), in_ticks(context_.monitor.wait_policy().timeout),
          in_ticks(long_wait), call};
}

void KernelWatch::stop() noexcept { std::atomic_ref{alarm().stop}.store(1); }

// Kernels keep their own time, since the host cannot tell how long one has stood behind the program's work.
void KernelWatch::look(std::optional<int> relayed_peer) {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  const Clock::time_point now = Clock::now();
  if (!lock || now - last_look_ < between_looks) return;
  const int awaited = relayed_peer.value_or(std::atomic_ref{alarm().awaited}.load());
  if (now - std::exchange(last_look_, now) > longest_gap || awaited == Alarm::nobody) last_moving_ = now;
  Monitor& monitor = context_.monitor;
  drive_mpi();
  if (awaited == Alarm::nobody) return;
  monitor.check();
  const std::chrono::nanoseconds waited = now - last_moving_;
  if (awaited == Alarm::anybody) return waited > longest_gap ? monitor.inspect_wait_for_signal({}) : void();
  const auto timeout = relayed_peer ? Monitor::Timeout::heeded : Monitor::Timeout::ignored;
  monitor.inspect_wait_for_message(relayed_peer ? "send from its GPU to" : "hear, in a kernel, from", awaited, waited,
                                   timeout);
  monitor.inspect(awaited, waited, Monitor::Timeout::ignored);
}

Cause KernelWatch::cause() const {
  const auto& [stop, raised, awaited, call, fault] = alarm();
  const std::uint64_t next_call = context_.monitor.current().number + 1;
  if (fault.kind == Fault::Kind::overlap) {
    return {{ErrorCode::invalid_argument, text("two of a team's calls ran at once on rank ", context_.rank(),
                                               "; the program must order a call in a graph with the team's others")},
            next_call};
  }
  if (call == Vigil::own_kernel) return {error_of_own_kernel(fault), next_call};
  if (call == Vigil::message) return {error_of_message(fault), next_call};
  return {error_of_call(fault, context_.monitor.recall(call)), call};
}

std::string KernelWatch::timeout_for(int peer) const {
  return text("rank ", context_.rank(), " waited ", duration_text(context_.monitor.wait_policy().timeout),
              " (MULLION_TIMEOUT) for ", peer >= 0 ? text("rank ", peer) : "a signal");
}

Error KernelWatch::error_of_call(const Fault& fault, const CallId& call) const {
  const bool is_recent = call.signature.action == Action::stream_collective;
  const std::string name = is_recent ? text(call) : text("call #", call.number, " on a stream");
  if (fault.kind == Fault::Kind::timeout) return {ErrorCode::timeout, text(name, ": ", timeout_for(fault.peer))};
  return {ErrorCode::mismatch,
          text(name, ": rank ", context_.rank(), " got data from rank ", fault.peer,
               " that does not fit; they differ in this call or its counts, or in an earlier call")};
}

Error KernelWatch::error_of_message(const Fault& fault) const {
  if (fault.kind == Fault::Kind::timeout) {
    return {ErrorCode::timeout, text("send or receive on a stream: ", timeout_for(fault.peer))};
  }
  const auto label_in = [](std::uint64_t header) { return describe_stamp(std::bit_cast<FifoHeader>(header).stamp); };
  return {ErrorCode::mismatch, text("receive on a stream: rank ", fault.peer, " sent ", label_in(fault.found),
                                    " where rank ", context_.rank(), " expects ", label_in(fault.allowed))};
}

Error KernelWatch::error_of_own_kernel(const Fault& fault) const {
  const auto error = [&](ErrorCode code, const auto&... what) {
    return Error{code, text("a kernel on rank ", context_.rank(), " ", what...)};
  };
  const auto& [kind, peer, found, allowed, count] = fault;
  switch (kind) {
    case Fault::Kind::timeout: return {ErrorCode::timeout, text("in a kernel, ", timeout_for(peer))};
    case Fault::Kind::mismatch:
      return error(ErrorCode::mismatch, "made a step of ", std::uint64_t{std::bit_cast<FifoHeader>(allowed).bytes},
                   " bytes, but rank ", peer, " sent ", std::uint64_t{std::bit_cast<FifoHeader>(found).bytes},
                   "; count, type and protocol must all match");
    case Fault::Kind::no_such_rank:
      return error(ErrorCode::out_of_range, "asked for rank ", peer, ", but the team has ranks 0 to ", allowed - 1);
    case Fault::Kind::foreign_region:
      return error(ErrorCode::invalid_argument, "used a region that is not one of its team's");
    case Fault::Kind::out_of_reach:
      return error(ErrorCode::unsupported, "asked for rank ", peer,
                   ", which is out of its reach: on another node, or on a GPU that it cannot map");
    case Fault::Kind::out_of_range:
      return error(ErrorCode::out_of_range, "asked for ", count, count == 1 ? " element" : " elements", " at offset ",
                   static_cast<std::int64_t>(found), ", outside the ", allowed, " in the part of rank ", peer);
    case Fault::Kind::flags_elsewhere:
      return error(ErrorCode::invalid_argument, "called put_signal with data for rank ", peer, " but flags on rank ",
                   found);
    case Fault::Kind::step_too_long:
      return error(ErrorCode::out_of_range, "made a step of ", found, " elements, but one with peers takes at most ",
                   allowed);
    case Fault::Kind::bad_operator:
      return error(ErrorCode::invalid_argument, "made a step whose operator is not defined on its type in a kernel");
    case Fault::Kind::bad_launch:
      return error(ErrorCode::invalid_argument, "made a step in block ", count, " with ", found,
                   " threads; a step needs whole waves and at most 512 threads, and one with peers a block below ",
                   allowed, " (MULLION_GPU_BLOCKS)");
    case Fault::Kind::overlap:
    case Fault::Kind::bad_step: break;
  }
  return error(
      ErrorCode::invalid_argument,
      "made a step without a source, with a null buffer, with itself or one rank twice as a peer, or with more than "
      "8 ends of one kind");
}

}  // namespace mullion::detail
