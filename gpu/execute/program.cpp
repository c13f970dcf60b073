#include "gpu/execute/program.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "coll/schedule/graph.hpp"
#include "gpu/runtime/runtime.hpp"
#include "lib/kernels/kernels.hpp"
#include "lib/system/pages.hpp"

namespace mullion::detail {
namespace {

// Predicted from each protocol's share of the bandwidth.
constexpr std::size_t largest_for_ll = std::size_t{8} << 10U;
constexpr std::size_t largest_for_ll128 = std::size_t{2} << 20U;

constexpr std::size_t usual_slice_unit = 4096;
constexpr std::size_t smallest_slice = 32;  // a vector of partial results

constexpr unsigned stamp_type_bits = 5;
constexpr std::uint32_t largest_stamped_count = ~0U >> stamp_type_bits;
static_assert(dtype_count <= 1U << stamp_type_bits);

}  // namespace

GpuProtocol Slicing::protocol_for(std::size_t bytes) const {
  if (fifo_kind == FifoKind::relay) return GpuProtocol::simple;
  if (forced != GpuProtocol::automatic) return forced;
  if (bytes <= largest_for_ll) return GpuProtocol::ll;
  return fifo_kind == FifoKind::lines && bytes <= largest_for_ll128 ? GpuProtocol::ll128 : GpuProtocol::simple;
}

// With slices of one element, the graph has a step for each block of a list, and numbers the blocks of scratch. Each
// step is then cut by its own size, which is also that of every step with which it shares a block or a message.
Program::Program(Device device, std::vector<Step> schedule, const Arithmetic& arithmetic, const Slicing& slicing) {
  const StepGraph graph = compile(std::move(schedule), 1);
  const std::size_t unit = size_of(arithmetic.type);
  const unsigned widening = arithmetic.is_narrow() ? 2 : 1;
  std::vector<std::optional<std::size_t>> places(graph.scratch_frame);
  const auto end_for = [&](const Block& block) -> EndCode {
    if (block.area == Area::input) return {EndCode::Kind::input, -1, block.offset * unit};
    if (block.area == Area::output) return {EndCode::Kind::output, -1, block.offset * unit};
    std::optional<std::size_t>& place = places[block.offset];
    if (!place) place = std::exchange(shape_.frame_bytes, shape_.frame_bytes + steps_.back().slice * widening);
    return {EndCode::Kind::scratch, -1, *place};
  };

  for (const PlannedStep& planned : graph.steps) {
    StepCode& step = add_step(planned.counts.empty() ? 0 : planned.counts.front() * unit, widening, slicing);
    step.lane = planned.lane == Lane::first ? FifoLane::first : FifoLane::second;
    step.stamp = static_cast<std::uint32_t>(step.bytes);  // in which the ends of a v form may differ
    for (const Source& source : planned.sources) {
      add_end(step.sources, source.peer ? EndCode{.peer = *source.peer} : end_for(source.blocks.front()));
    }
    for (const Block& block : planned.target) add_end(step.targets, end_for(block));
    for (const Link link : planned.receivers) add_end(step.receivers, {.peer = link.peer});
    for (const auto [earlier, lag] : planned.after) {
      dependencies_.push_back({static_cast<std::uint32_t>(earlier), static_cast<std::uint32_t>(lag)});
      ++step.dependencies;
    }
  }
  finish(device);
}

Program::Program(Device device, int rank, const Exchange& exchange, const Slicing& outward, const Slicing& inward) {
  const auto add_message = [&](const TypeSignature& label, const Slicing& slicing, EndCode from, EndCode to) {
    StepCode& step = add_step(label.bytes, 1, slicing);
    step.lane = FifoLane::mail;
    step.stamp = stamp_of(label);
    add_end(step.sources, from);
    add_end(to.kind == EndCode::Kind::peer ? step.receivers : step.targets, to);
  };
  const auto& [send, receive] = exchange;
  const EndCode input{EndCode::Kind::input};
  const EndCode output{EndCode::Kind::output};
  if (send) add_message(send->label, outward, input, send->peer == rank ? output : EndCode{.peer = send->peer});
  if (receive && receive->peer != rank) add_message(receive->label, inward, {.peer = receive->peer}, output);
  finish(device);
}

// Its slices are as small as will keep all blocks busy.
StepCode& Program::add_step(std::size_t bytes, unsigned widening, const Slicing& slicing) {
  StepCode& step = steps_.emplace_back();
  const std::size_t on_wire = bytes * widening;
  const unsigned blocks =
      slicing.fifo_kind == FifoKind::relay ? std::min(slicing.fifos.blocks, most_relayed_blocks) : slicing.fifos.blocks;
  step.protocol = slicing.protocol_for(on_wire);
  const std::size_t slice =
      std::min({round_up(on_wire / blocks + 1, usual_slice_unit), slicing.fifos.capacity(step.protocol),
                slicing.longest_slice / smallest_slice * smallest_slice});
  step.bytes = bytes;
  step.slice = static_cast<std::uint32_t>(std::max(slice, smallest_slice) / widening);
  step.blocks = static_cast<std::uint8_t>(std::min<std::size_t>(blocks, step.slices()));
  step.first_end = static_cast<std::uint32_t>(ends_.size());
  step.first_dependency = static_cast<std::uint32_t>(dependencies_.size());
  shape_.blocks = std::max<std::uint32_t>(shape_.blocks, step.blocks);
  shape_.rounds = std::max(shape_.rounds, static_cast<std::uint32_t>(step.slices_of(0)));
  return step;
}

void Program::add_end(std::uint32_t& count, EndCode end) {
  ends_.push_back(end);
  ++count;
}

void Program::finish(Device device) {
  shape_.ends = static_cast<std::uint32_t>(ends_.size());
  shape_.steps = static_cast<std::uint32_t>(steps_.size());
  shape_.dependencies = static_cast<std::uint32_t>(dependencies_.size());
  shape_.frames = std::min<std::uint32_t>(shape_.rounds, rounds_in_flight);
  code_ = gpu_runtime().take_pinned(device, shape_.code_bytes());
  std::byte* end = code_.get();
  for (const auto table :
       {std::as_bytes(std::span{ends_}), std::as_bytes(std::span{steps_}), std::as_bytes(std::span{dependencies_})}) {
    end = std::ranges::copy(table, end).out;
  }
}

std::string Program::name_of(const StepCode& step) const {
  constexpr std::array protocols{"auto", "ll", "ll128", "simple"};
  const bool receives = std::ranges::any_of(sources_of(step), [](const EndCode& end) { return end.peer >= 0; });
  const std::string parts = text(receives ? "-receive" : "", step.sources > 1 ? "-reduce" : "",
                                 step.targets > 0 ? "-copy" : "", step.receivers > 0 ? "-send" : "");
  const std::string name = step.bytes == 0 || parts.empty() ? "signal" : parts.substr(1);
  return receives || step.receivers > 0 ? text(name, " (", protocols[static_cast<std::size_t>(step.protocol)], ")")
                                        : name;
}

std::uint32_t stamp_of(const TypeSignature& label) {
  const std::size_t count = std::min<std::size_t>(label.bytes / size_of(label.type), largest_stamped_count);
  return static_cast<std::uint32_t>(count << stamp_type_bits | static_cast<std::size_t>(label.type));
}

std::string describe_stamp(std::uint32_t stamp) {
  const std::uint32_t count = stamp >> stamp_type_bits;
  const auto type = static_cast<DType>(stamp % (1U << stamp_type_bits));
  return text(count == largest_stamped_count ? "at least " : "", count, " ", type,
              type == DType::byte && count != 1 ? "s" : "");
}

}  // namespace mullion::detail
