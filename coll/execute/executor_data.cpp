// How one step moves its data. executor.cpp decides when.
#include <algorithm>
#include <cstring>
#include <utility>

#include "coll/execute/executor.hpp"

namespace mullion::detail {

Form Executor::form_of(const Block& block) const {
  return block.area == Area::scratch && reduction_->has_partials ? Form::partial : Form::element;
}

std::size_t Executor::offset_of(const Block& block, std::size_t round) const {
  return block.area == Area::scratch
             ? (round % rounds_in_flight * plan_->scratch_frame + block.offset) * reduction_->partial_size
             : (block.offset + round * plan_->slice) * reduction_->element_size;
}

const std::byte* Executor::readable(const Block& block, std::size_t round) {
  return buffer_of(block).is_plain()
             ? address_of(block, round)
             : staging_.readable(buffer_of(block), offset_of(block, round), bytes_of(block, round));
}

std::byte* Executor::writable(const Block& block, std::size_t round) {
  return buffer_of(block).is_plain()
             ? address_of(block, round)
             : staging_.writable(buffer_of(block), offset_of(block, round), bytes_of(block, round));
}

// False unless the block is in host memory with a map, and this step has not packed or written it yet.
bool Executor::pack_into(std::byte* to, const Block& block, std::size_t round) {
  const StagedBuffer& buffer = buffer_of(block);
  if (buffer.map == nullptr || buffer.kind != MemoryKind::host || staging_.has_copy_of(buffer, offset_of(block, round)))
    return false;
  staging_.load(buffer, offset_of(block, round), {to, bytes_of(block, round)});
  return true;
}

Executor::Bytes Executor::take_buffer() {
  if (spare_buffers_.empty()) {
    return std::make_unique_for_overwrite<Bytes::element_type[]>(buffer_bytes_);  // NOLINT(*-c-arrays)
  }
  Bytes buffer = std::move(spare_buffers_.back());
  spare_buffers_.pop_back();
  return buffer;
}

// Whether a message goes straight to the target, since that is all there is to do.
bool Executor::fetches_straight(const Work& work, Link link) const {
  const PlannedStep& step = work.step;
  if (!work.copies || step.target.size() != 1) return false;
  const StagedBuffer& target = buffer_of(step.target.front());
  return target.is_plain() || (target.map == nullptr && mpi_takes(link, work));
}

// Brings in the messages that came without their bytes. A mere copy waits while other messages take up much memory,
// since a fetch that has begun is sure to finish.
bool Executor::fetch(const Work& work) {
  constexpr std::size_t most_landing_bytes = std::size_t{2} << 20U;
  const PlannedStep& step = work.step;
  bool complete = true;
  for (std::size_t i = 0; i < step.sources.size(); ++i) {
    const std::optional<int> peer = step.sources[i].peer;
    SourceState& source = work.sources[i];
    if (!peer || source.operand.data != nullptr) continue;
    if (source.fetching_into == nullptr) {
      const bool straight = fetches_straight(work, {*peer, step.lane});
      if (straight) {
        staging_.await_writes();
      } else {
        if (work.copies && landings_ * plan_->slice * reduction_->partial_size >= most_landing_bytes)
          return wait_for(*peer);
        source.landing = take_buffer();
        ++landings_;
      }
      source.fetching_into = straight ? address_of(step.target.front(), work.state.round) : source.landing.get();
    }
    if (channel_to(*peer).fetch({*peer, step.lane}, source.fetching_into)) {
      source.operand.data = std::exchange(source.fetching_into, nullptr);
    } else {
      awaited_ = *peer;
      complete = false;
    }
  }
  return complete;
}

// Peers are waiting, so what can be sent as it is goes before the local copy.
void Executor::perform(const Work& work) {
  const PlannedStep& step = work.step;
  if (step.receivers.empty()) {
    if (!step.target.empty()) produce(work, nullptr);
  } else if (step.counts.empty()) {
    send(work, nullptr);
  } else if (work.copies && (step.target.empty() || !step.sources.front().peer) &&
             (!step.loan || step.sources.front().blocks.front() == *step.loan)) {
    step.sources.front().peer ? send(work, work.sources->operand.data) : send(work, step.sources.front().blocks);
    if (!step.target.empty()) produce(work, nullptr);
  } else if (work.copies && step.sources.front().peer && buffer_of(step.target.front()).map != nullptr) {
    send(work, work.sources->operand.data);  // which is packed already
    produce(work, nullptr);
  } else if (!step.target.empty()) {
    produce(work, nullptr);
    send(work, step.target);
  } else if (work.state.slot != nullptr && channels_.copier().has_no_better_stores_for(bytes_of(work))) {
    produce(work, work.state.slot->data());
    send(work, work.state.slot->data());
  } else {
    Bytes buffer = take_buffer();
    produce(work, buffer.get());
    send(work, buffer.get());
    spare_buffers_.push_back(std::move(buffer));
  }

  for (std::size_t i = 0; i < step.sources.size(); ++i) {
    const std::optional<int> peer = step.sources[i].peer;
    if (peer) channel_to(*peer).release({*peer, step.lane});
    if (!work.sources[i].landing) continue;
    spare_buffers_.push_back(std::move(work.sources[i].landing));
    --landings_;
  }
}

// Makes a piece of a copy without staging its target, if it can: by packing or unpacking it, or on the device, where
// MPI may have put it already. `done` elements of the step come before it.
bool Executor::copy_directly(const Work& work, std::size_t piece, std::size_t done) {
  const std::size_t round = work.state.round;
  const Block& target = work.step.target[piece];
  const StagedBuffer& buffer = buffer_of(target);
  const Source& source = work.step.sources.front();
  if (buffer.is_plain()) return !source.peer && pack_into(address_of(target, round), source.blocks[piece], round);
  const std::byte* const message = work.sources->operand.data;
  if (buffer.kind == MemoryKind::host) {
    const std::byte* const from =
        source.peer ? message + done * reduction_->element_size : readable(source.blocks[piece], round);
    staging_.store(buffer, offset_of(target, round), {from, bytes_of(target, round)});
    return true;
  }
  if (buffer.map != nullptr) return false;
  if (source.peer) return message == address_of(target, round);
  const StagedBuffer& from = buffer_of(source.blocks[piece]);
  if (from.kind == MemoryKind::host || from.map != nullptr) return false;
  staging_.copy_on_device(address_of(target, round), address_of(source.blocks[piece], round), bytes_of(target, round));
  return true;
}

// Combines the sources, block by block, into `packed` or else into the target.
void Executor::produce(const Work& work, std::byte* packed) {
  const PlannedStep& step = work.step;
  const std::size_t round = work.state.round;
  if (operands_.size() < step.sources.size()) operands_.resize(step.sources.size());
  const std::span operands{operands_.data(), step.sources.size()};

  std::size_t done = 0;
  for (std::size_t piece = 0; piece < step.counts.size(); ++piece) {
    const std::size_t length = length_of(step.counts[piece], round);
    if (length == 0) continue;
    if (work.copies && packed == nullptr && copy_directly(work, piece, done)) {
      done += length;
      continue;
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto [message, form] = work.sources[i].operand;
      const Source& source = step.sources[i];
      operands[i] = {source.peer ? message + done * reduction_->size_of(form) : readable(source.blocks[piece], round),
                     form};
    }
    const std::size_t size = reduction_->size_of(work.form);
    std::byte* const result = packed != nullptr ? packed + done * size : writable(step.target[piece], round);
    if (!work.copies && custom_ != nullptr) {
      custom_->reduce({result, work.form, ranks_}, operands, length);
    } else if (!work.copies) {
      reduction_->kernel({result, work.form, ranks_}, operands, length);
    } else if (result != operands.front().data) {  // unless it was fetched or put there
      const bool streams = output_stores_ == Stores::streaming && packed == nullptr &&
                           step.target[piece].area == Area::output &&
                           (step.receivers.empty() || !step.sources.front().peer);
      (streams ? kernels().stream : copy_bytes)(result, operands.front().data, length * size);
    }
    done += length;
  }
}

void Executor::reframe(const PlannedStep& step) {
  const auto& [block, sender] = *step.framing;
  std::byte* const frame = address_of(sender ? step.sources.front().blocks.front() : step.target.front(), 0);
  const std::size_t framed = step.framing->is_filled() ? block.count : 0;
  std::uint64_t count = block.count;
  if (!sender) {
    if (framed > 0) copy_bytes(frame, readable(block, 0), framed);
    std::memset(frame + framed, 0, Framing::payload - framed);
    std::memcpy(frame + Framing::payload, &count, sizeof count);
    return;
  }
  std::memcpy(&count, frame + Framing::payload, sizeof count);
  if (count != block.count) throw count_mismatch(id_, {*sender, count}, {rank_, block.count});
  if (framed > 0) copy_bytes(writable(block, 0), frame, framed);
}

void Executor::send(const Work& work, const Blocks& blocks) {
  const std::size_t round = work.state.round;
  if (blocks.size() == 1) {
    const Block& block = blocks.front();
    const StagedBuffer& buffer = buffer_of(block);
    if (buffer.is_plain()) return send(work, address_of(block, round));
    SlotPool::Slot* const slot = work.state.slot;
    if (slot != nullptr && pack_into(slot->data(), block, round)) return send(work, slot->data());
    if (buffer.map != nullptr || staging_.has_copy_of(buffer, offset_of(block, round)) ||
        !std::ranges::all_of(work.step.receivers, [&](Link link) { return mpi_takes(link, work); })) {
      return send(work, readable(block, round));
    }
    slot->stand_in = staging_.duplicate(address_of(block, round), bytes_of(work));
    return send(work, slot->data());
  }
  std::byte* end = work.state.slot->data();
  for (const Block& block : blocks) {
    const std::size_t bytes = length_of(block.count, round) * reduction_->size_of(work.form);
    if (bytes > 0 && !pack_into(end, block, round)) channels_.copier().copy(end, readable(block, round), bytes);
    end += bytes;
  }
  send(work, work.state.slot->data());
}

void Executor::send(const Work& work, const std::byte* data) {
  const PlannedStep& step = work.step;
  const StepState& state = work.state;
  const std::size_t bytes = bytes_of(work);
  const Contents contents{work.form, continues(step, state.round)};
  if (state.protocol == Protocol::staged) {
    if (data != state.slot->data()) channels_.copier().copy(state.slot->data(), data, bytes);
    return channels_.send_staged(step.receivers, *state.slot, bytes, contents, id_);
  }
  for (std::size_t i = 0; i < step.receivers.size(); ++i) {
    const Link link = step.receivers[i];
    const Payload payload{{data, bytes}, contents, state.protocol};
    Channel& channel = channel_to(link.peer);
    std::optional<Ticket> ticket;
    if (state.protocol == Protocol::lent && step.by_put) {
      const std::size_t offset = state.round * plan_->slice * reduction_->element_size;
      ticket =
          channel.try_put(link, payload, {offset, step.counts.front() * reduction_->element_size, output_stores_}, id_);
    }
    if (!ticket) ticket = channel.send(link, payload, id_);
    if (state.protocol != Protocol::lent || *ticket == 0) continue;
    loans_[step.first_receiver + i][state.round % rounds_in_flight] = *ticket;
    has_lent_ = true;
  }
}

}  // namespace mullion::detail
