// Which step runs when. executor_data.cpp moves a step's data.
#include "coll/execute/executor.hpp"

#include <algorithm>
#include <utility>

#include "lib/system/cpu.hpp"

namespace mullion::detail {
namespace {

// An output this large would leave the caches that count before the program reads it.
Stores stores_for_output(std::size_t bytes) {
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  return bytes >= (has_slow_last_cache() ? 4 : 12) * mebibyte ? Stores::streaming : Stores::cached;
}

}  // namespace

Exposure expose_buffers(Channels& channels, const Call& call, const StepGraph& plan) {
  if (!plan.exposed) return {};
  const auto if_plain = [](const std::byte* buffer, const TypeMap* map, std::size_t bytes) {
    return std::span{buffer, map != nullptr || device_of(buffer) ? 0 : bytes};
  };
  return channels.exposed().expose({if_plain(call.input, call.input_map, plan.exposed->input),
                                    if_plain(call.output, call.output_map, plan.exposed->output)});
}

void Executor::begin(const Call& call, const CallId& id, const StepGraph& plan, const CustomReduction* custom) {
  id_ = id;
  plan_ = &plan;
  custom_ = custom;
  exposed_ = plan.exposed ? &channels_.exposed() : nullptr;
  if (exposed_ != nullptr) exposed_->begin(expose_buffers(channels_, call, plan));
  reduction_ = &reduction_of(call.signature, custom_);
  const CollectiveTraits& traits = traits_of(call.signature.collective);
  const std::size_t output_blocks = traits.counts == Counts::equal ? blocks_in(traits.output, ranks_, true) : 1;
  output_stores_ = stores_for_output(call.signature.bytes * output_blocks);

  const std::size_t scratch =
      plan_->scratch_frame * std::min(plan_->rounds, rounds_in_flight) * reduction_->partial_size;
  if (scratch > scratch_bytes_) {
    scratch_ = std::make_unique_for_overwrite<Bytes::element_type[]>(scratch);  // NOLINT(modernize-avoid-c-arrays)
    scratch_bytes_ = scratch;
  }
  // The checker proves that no step writes to the input.
  buffers_ = {
      staging_.admit(call.input, call.input_map), staging_.admit(call.output, call.output_map), {scratch_.get()}};
  const std::size_t longest = std::max(channels_.pool().slot_bytes(), plan_->slice * reduction_->partial_size);
  if (longest > buffer_bytes_) {
    spare_buffers_.clear();
    buffer_bytes_ = longest;
  }
  landings_ = 0;
  for (const auto& [link, target] : plan_->invitations) {
    std::byte* const address = target ? address_of(*target, 0) : nullptr;
    channel_to(link.peer).invite(link, {address, address != nullptr ? target->count * reduction_->element_size : 0},
                                 id_);
  }
  if (sources_.size() < plan_->sources) sources_.resize(plan_->sources);
  if (std::exchange(has_lent_, false)) loans_.clear();
  if (loans_.size() < plan_->receivers) loans_.resize(plan_->receivers);
  steps_.assign(plan_->steps.size(), {});
  oldest_send_ = 0;
  oldest_send_round_ = 0;
  active_.clear();
  for (std::size_t index = 0; index < steps_.size(); ++index) wake(index);
}

Progress Executor::advance() {
  Progress progress = Progress::none;
  awaited_ = any_rank;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < active_.size(); ++i) {  // NOLINT(modernize-loop-convert): wake() appends
    const std::size_t index = active_[i];
    if (recorder_ == nullptr ? attempt(index) : attempt_on_record(index)) {
      progress = Progress::some;
      steps_[index] = {.round = steps_[index].round + 1};
      steps_[index].active = is_ready(index);
      for (const std::size_t dependent : plan_->steps[index].dependents) wake(dependent);
      if (!steps_[index].active) continue;
    }
    active_[kept++] = index;
  }
  active_.resize(kept);
  if (exposed_ != nullptr && exposed_->work()) progress = Progress::some;
  if (!active_.empty() || !is_settled()) return progress;
  if (exposed_ != nullptr) exposed_->end();
  if (const Block& moved = plan_->moves_to_start; moved.count > 0) {
    staging_.move_to_start(buffer_of(moved), offset_of(moved, 0), moved.count * reduction_->element_size);
  }
  staging_.finish();
  return Progress::finished;
}

bool Executor::is_ready(std::size_t index) const {
  const std::size_t round = steps_[index].round;
  return round < plan_->rounds && std::ranges::all_of(plan_->steps[index].after, [&](const Dependency& dependency) {
           return steps_[dependency.step].round + dependency.lag > round;
         });
}

void Executor::wake(std::size_t index) {
  if (steps_[index].active || !is_ready(index)) return;
  steps_[index].active = true;
  active_.push_back(index);
}

// A step takes hold of nothing until all its sources are there, and once it holds all that it needs it is sure to
// finish.
bool Executor::attempt(std::size_t index) {
  const PlannedStep& step = plan_->steps[index];
  StepState& state = steps_[index];
  std::size_t count = 0;
  for (const std::size_t whole : step.counts) count += length_of(whole, state.round);
  if (count == 0 && state.round > 0) return true;
  if (step.framing) {
    reframe(step);
    staging_.write_back();
    return true;
  }

  if (!await_sources(step, state, count)) return false;
  for (const std::size_t lender : step.lenders) {
    if (!await_loans(plan_->steps[lender], state.round)) return false;
  }

  SourceState* const sources = sources_.data() + step.first_source;
  const bool single = step.sources.size() == 1;
  const Form combined = reduction_->has_partials ? Form::partial : Form::element;
  const Form form = !step.target.empty() ? form_of(step.target.front()) : single ? sources->operand.form : combined;
  const Work work{step, state, sources, count, form, single && form == sources->operand.form};
  if (!reserve(index, work) || !fetch(work)) return false;
  perform(work);
  staging_.write_back();
  return true;
}

[[gnu::cold]] bool Executor::attempt_on_record(std::size_t index) {
  const Recorder::Clock::time_point start = Recorder::Clock::now();
  if (!attempt(index)) return false;
  recorder_->add_step(plan_->steps[index], steps_[index].round, start);
  return true;
}

bool Executor::await_sources(const PlannedStep& step, StepState& state, std::size_t count) {
  for (; state.arrived < step.sources.size(); ++state.arrived) {
    const Source& source = step.sources[state.arrived];
    Operand& operand = sources_[step.first_source + state.arrived].operand;
    if (!source.peer) {
      operand.form = form_of(source.blocks.front());
    } else if (const Arrival* arrival = channel_to(*source.peer).peek({*source.peer, step.lane}, id_)) {
      // Only a v form can get this far with another count.
      const auto [form, has_more] = arrival->contents;
      if (arrival->bytes != count * reduction_->size_of(form) || has_more != continues(step, state.round))
          [[unlikely]] {
        throw count_mismatch(id_, {*source.peer, state.round * plan_->slice + arrival->bytes, has_more},
                             {rank_, step.counts.empty() ? 0 : step.counts.front()});
      }
      operand = {arrival->data, form};
    } else {
      return wait_for(*source.peer);
    }
  }
  return true;
}

// Notes the first peer that holds a step up, and returns false.
bool Executor::wait_for(int peer) {
  if (awaited_ == any_rank) awaited_ = peer;
  return false;
}

bool Executor::await_loans(const PlannedStep& lender, std::size_t round) {
  for (std::size_t i = 0; i < lender.receivers.size(); ++i) {
    const Link link = lender.receivers[i];
    const Ticket ticket = loans_[lender.first_receiver + i][round % rounds_in_flight];
    if (ticket != 0 && !channel_to(link.peer).is_consumed(link, ticket)) {
      awaited_ = link.peer;
      return false;
    }
  }
  return true;
}

bool Executor::reserve(std::size_t index, const Work& work) {
  const PlannedStep& step = work.step;
  StepState& state = work.state;
  if (state.reserved || step.receivers.empty()) return true;
  for (const Link link : step.receivers) {
    if (!channel_to(link.peer).has_credit(link)) return wait_for(link.peer);
  }

  const std::byte* const lendable = step.loan ? address_of(*step.loan, state.round) : nullptr;
  state.protocol = exposed_ != nullptr      ? exposed_->protocol_for(bytes_of(work), lendable)
                   : step.counts.size() > 1 ? Protocol::staged
                                            : channels_.protocol_for(step.receivers, bytes_of(work), lendable);
  if (step.by_put && (state.protocol == Protocol::lent || exposed_ != nullptr)) {
    for (const Link link : step.receivers) {
      if (!channel_to(link.peer).has_answered(link, id_)) return wait_for(link.peer);
    }
  } else if (state.protocol == Protocol::staged) {
    state.slot = channels_.pool().acquire(bytes_of(work), priority_of(index));
    if (state.slot == nullptr) return wait_for(channels_.pool().awaited_reader().value_or(any_rank));
  }
  state.reserved = true;
  return true;
}

SendPriority Executor::priority_of(std::size_t index) {
  const std::vector<std::size_t>& sends = plan_->sending_steps;
  while (steps_[sends[oldest_send_]].round > oldest_send_round_) {
    if (++oldest_send_ < sends.size()) continue;
    oldest_send_ = 0;
    ++oldest_send_round_;
  }
  return sends[oldest_send_] == index ? SendPriority::oldest : SendPriority::ahead;
}

// A call ends only when the program may have its buffers back, and peers need nothing more from this rank.
bool Executor::is_settled() {
  for (std::size_t i = 0; has_lent_ && i < plan_->sending_steps.size(); ++i) {
    for (std::size_t round = 0; round < std::min(plan_->rounds, rounds_in_flight); ++round) {
      if (!await_loans(plan_->steps[plan_->sending_steps[i]], round)) return false;
    }
  }
  const std::optional<int> peer = exposed_ != nullptr ? exposed_->dependent_peer() : channels_.dependent_peer();
  awaited_ = peer.value_or(any_rank);
  return !peer;
}

std::size_t Executor::length_of(std::size_t count, std::size_t round) const {
  const std::size_t skipped = round * plan_->slice;
  return count > skipped ? std::min(count - skipped, plan_->slice) : 0;
}

}  // namespace mullion::detail
