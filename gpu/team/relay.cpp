#include "gpu/team/relay.hpp"

#include <atomic>
#include <bit>
#include <memory>

#include "gpu/runtime/runtime.hpp"
#include "gpu/team/tags.hpp"
#include "rma/mpi/awareness.hpp"

namespace mullion::detail {
namespace {

constexpr unsigned relayed_lanes = static_cast<unsigned>(FifoLane::mail) + 1;
static_assert(first_fifo_tag + std::size_t{relayed_lanes} * most_relayed_blocks <= Tag::end);

// These pair with the kernel's fences around a step.
std::uint64_t read_from_kernel(std::uint64_t& word) { return std::atomic_ref{word}.load(std::memory_order_acquire); }
void show_to_kernel(std::uint64_t& word, std::uint64_t value) {
  std::atomic_ref{word}.store(value, std::memory_order_release);
}

// The kernel writes whole vectors.
std::size_t bytes_in_slot(FifoHeader header) {
  return (std::size_t{header.bytes} + 15) / 16 * 16 * (header.doubled != 0 ? 2 : 1);
}

}  // namespace

Relay::Relay(const TeamContext& context, Device device, const FifoTable& table)
    : context_(context), device_(device), table_(table), blocks_(std::min(table.blocks, most_relayed_blocks)) {}

std::vector<Fifo> Relay::open(int peer) {
  const std::size_t count = std::size_t{relayed_lanes} * blocks_;
  Peer added{gpu_runtime().take_pinned(device_, 2 * count * sizeof(FifoControl)), {}, {}};
  auto* const controls = reinterpret_cast<FifoControl*>(added.controls.get());
  std::uninitialized_value_construct_n(controls, 2 * count);
  const bool sends_from_device = mpi_takes_device_memory(context_.settings);
  const bool receives_on_device = sends_from_device && sees_network_writes(device_);
  const auto take_slots = [&](bool is_on_device) {
    const std::size_t bytes = std::size_t{fifo_slots} * table_.simple_slot_bytes;
    return added.slots
        .emplace_back(is_on_device ? gpu_runtime().take_coherent(device_, bytes)
                                   : gpu_runtime().take_pinned(device_, bytes))
        .get();
  };

  std::vector<Fifo> fifos(std::size_t{fifo_lanes} * table_.blocks);
  for (std::size_t i = 0; i < count; ++i) {
    Fifo& fifo = fifos[i / blocks_ * table_.blocks + i % blocks_];
    fifo = {.own = controls + 2 * i,
            .theirs = controls + 2 * i + 1,
            .own_slots = take_slots(receives_on_device),
            .their_slots = take_slots(sends_from_device),
            .is_relayed = true};
    added.lines.push_back({peer, first_fifo_tag + i, fifo});
  }
  const std::lock_guard lock{mutex_};
  peers_.insert_or_assign(peer, std::move(added));
  return fifos;
}

bool Relay::serves(const Program& program) {
  const std::lock_guard lock{mutex_};
  const auto is_relayed = [&](const EndCode& end) { return peers_.contains(end.peer); };
  return std::ranges::any_of(program.steps(), [&](const StepCode& step) {
    return std::ranges::any_of(program.sources_of(step), is_relayed) ||
           std::ranges::any_of(program.receivers_of(step), is_relayed);
  });
}

bool Relay::expect(const Program& program) {
  const std::lock_guard lock{mutex_};
  if (peers_.empty()) return false;
  bool has_any = false;
  for (const StepCode& step : program.steps()) {
    for (const EndCode& source : program.sources_of(step)) has_any |= expect(step, source.peer, &Line::in);
    for (const EndCode& receiver : program.receivers_of(step)) has_any |= expect(step, receiver.peer, &Line::out);
  }
  return has_any;
}

bool Relay::expect(const StepCode& step, int peer, Flow Line::*flow) {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) return false;
  for (unsigned block = 0; block < step.blocks; ++block) {
    Line& line = found->second.lines[static_cast<unsigned>(step.lane) * blocks_ + block];
    if (line.is_idle()) busy_.push_back(&line);
    (line.*flow).expected += step.slices_of(block);
  }
  return true;
}

std::optional<int> Relay::advance() {
  const std::lock_guard lock{mutex_};
  for (Line* const line : busy_) {
    receive(*line);
    send(*line);
  }
  std::erase_if(busy_, [](const Line* line) { return line->is_idle(); });
  return busy_.empty() ? std::nullopt : std::optional{busy_.front()->peer};
}

std::span<std::byte> Relay::slot_of(std::byte* slots, std::uint64_t ticket) const {
  return {slots + table_.offset_of(GpuProtocol::simple, ticket), table_.simple_slot_bytes};
}

void Relay::send(Line& line) const {
  Flow& flow = line.out;
  for (; flow.started < flow.expected; ++flow.started) {
    const std::uint64_t ticket = flow.started + 1;
    const std::uint64_t word = read_from_kernel(line.fifo.theirs->headers[ticket % fifo_slots]);
    const auto header = std::bit_cast<FifoHeader>(word);
    if (!is_header_of(header, ticket)) break;
    const std::span data = slot_of(line.fifo.their_slots, ticket).first(bytes_in_slot(header));
    flow.transfer(ticket) = context_.endpoint.send(line.peer, line.tag, {data, SendMode::direct, word});
  }
  while (flow.finished < flow.started && flow.transfer(flow.finished + 1).test()) {
    show_to_kernel(line.fifo.own->credit, ++flow.finished);
  }
}

void Relay::receive(Line& line) const {
  Flow& flow = line.in;
  const std::uint64_t with_room = std::min(flow.expected, read_from_kernel(line.fifo.theirs->credit) + fifo_slots);
  while (flow.started < with_room) {
    ++flow.started;
    flow.transfer(flow.started) =
        context_.endpoint.receive(line.peer, line.tag, slot_of(line.fifo.own_slots, flow.started));
  }
  while (flow.finished < flow.started && flow.transfer(flow.finished + 1).test()) {
    ++flow.finished;
    show_to_kernel(line.fifo.own->headers[flow.finished % fifo_slots], flow.transfer(flow.finished).label());
  }
}

template <class Visit>
void Relay::for_each_line(Visit visit) {
  const std::lock_guard lock{mutex_};
  for (auto& [rank, peer] : peers_) std::ranges::for_each(peer.lines, visit);
}

void Relay::cancel_receives() noexcept {
  for_each_line([](Line& line) {
    for (TransportRequest& receive : line.in.transfers) receive.cancel();
  });
}

bool Relay::sends_finished() {
  bool finished = true;
  for_each_line([&](Line& line) { finished &= std::ranges::all_of(line.out.transfers, &TransportRequest::test); });
  return finished;
}

}  // namespace mullion::detail
