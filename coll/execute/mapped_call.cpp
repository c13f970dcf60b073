#include "coll/execute/mapped_call.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

namespace mullion::detail {
namespace {

static_assert(Board::most_ranks <= SinglePass::most_ranks);

constexpr std::size_t most_by_host = Board::capacity;

bool has_ranks_that_only_send(Collective collective) { return traits_of(collective).rooted || is_scan(collective); }

// For a v form whose size no rank knows. A rank that only sends may be made to wait only if it would have had to.
bool are_large_enough(const SinglePass::PeerBlocks& blocks, Collective collective, int rank) {
  const auto largest = [](const auto& all) { return std::ranges::max(all, {}, &Block::count).count; };
  const auto goes_ahead = [&](const Block& block) {
    return &block != &blocks.sent[at(rank)] && block.count > 0 && block.count <= most_sent_ahead;
  };
  return std::max(largest(blocks.sent), largest(blocks.received)) > most_by_host &&
         !(has_ranks_that_only_send(collective) && std::ranges::any_of(blocks.sent, goes_ahead));
}

// The input and the output. In place the one buffer counts as the output.
std::array<std::span<std::byte>, 2> buffers_of(const Call& call, const StepGraph& plan, int rank, int ranks) {
  const Signature& signature = call.signature;
  const Problem problem =
      plan.uneven.value_or(Problem{signature.collective, signature.bytes, signature.root, call.in_place});
  const std::size_t unit = plan.uneven ? reduction_of(signature, nullptr).element_size : 1;
  const auto reach = [&](Block whole) { return (whole.offset + whole.count) * unit; };
  const std::span input{const_cast<std::byte*>(call.input), reach(problem.input(rank, ranks))};  // which no fold writes
  const std::span output{call.output, reach(problem.output(rank, ranks))};
  if (!call.in_place) return {input, output};
  return {std::span<std::byte>{}, input.size() > output.size() ? input : output};
}

}  // namespace

bool MappedCall::suits_gpus(const Signature& signature) const {
  return channels_.node_board() != nullptr && std::ssize(node_) == context_.shape.largest_node() &&
         serves(signature, context_.shape);
}

bool MappedCall::serves(const Signature& signature, const Shape& shape) {
  if (!Board::Rings::of(shape).has_offers || !SinglePass::has_kernel_for(signature)) return false;
  const Collective collective = signature.collective;
  if (shape.nodes() > 1) {
    return collective == Collective::allreduce && signature.bytes > most_by_host &&
           signature.op != Op::Kind::scaled_sum && !reduction_of(signature, nullptr).has_partials;
  }
  if (traits_of(collective).is_neighborhood || collective == Collective::alltoallw) return false;
  return traits_of(collective).counts == Counts::known_to_each_pair ||
         signature.bytes > (has_ranks_that_only_send(collective) ? most_sent_ahead : most_by_host);
}

MappedCall::Outcome MappedCall::advance(const Call& call, const CallId& id, const StepGraph& plan) {
  if (stages_[at(rank_)] == nullptr) {
    if (const std::optional<int> reader = channels_.node_board()->late_reader(id)) {
      awaited_ = *reader;
      return Outcome::waiting;
    }
    const std::optional<Offer> offer = make_offer(call, plan);
    if (!offer) return show(declined, id), end(Outcome::declined);
    std::construct_at(reinterpret_cast<Offer*>(cell_of(rank_, id).payload(sizeof(Offer))), *offer);
    stages_[at(rank_)] = &show(offered, id);
  }
  return take_step(call, id, plan);
}

void MappedCall::decline(const CallId& id) {
  channels_.node_board()->await_readers(id);
  show(declined, id);
}

std::atomic<std::uint32_t>& MappedCall::show(Stage stage, const CallId& id) const {
  const Board::Cell cell = cell_of(rank_, id);
  auto* const shown =
      std::construct_at(reinterpret_cast<std::atomic<std::uint32_t>*>(cell.payload(sizeof stage)), stage);
  cell.post(id);
  return *shown;
}

std::optional<MappedCall::Offer> MappedCall::make_offer(const Call& call, const StepGraph& plan) {
  if (call.input_map != nullptr || call.output_map != nullptr) return std::nullopt;
  const std::array own = buffers_of(call, plan, context_.rank(), context_.size());
  const std::optional<Device> device = device_of(!own[0].empty()   ? own[0].data()
                                                 : !own[1].empty() ? own[1].data()
                                                                   : nullptr);
  if (!device) return std::nullopt;
  DeviceRuntime& runtime = *device_runtime();
  if (!runtime.makes_single_passes(context_.settings.gpu_single_pass) || !runtime.may_use_peers(*device))
    return std::nullopt;
  device_ = *device;

  Offer offer{.in_place = call.in_place, .gpu = runtime.identity_of(device_)};
  const CollectiveTraits& traits = traits_of(call.signature.collective);
  if (plan.uneven && traits.reduces) {  // Each rank takes the others' layouts to be its own.
    const Layout& layout = plan.uneven->input_layout;
    if (call.in_place || layout != Layout{layout.counts()}) return std::nullopt;
  } else if (plan.uneven) {
    offer.blocks = SinglePass::PeerBlocks::of(*plan.uneven, rank_, context_.size());
    if (traits.counts == Counts::known_to_each_pair &&
        !are_large_enough(offer.blocks, call.signature.collective, rank_))
      return std::nullopt;
  }
  buffers_[at(rank_)] = {own[0].data(), own[1].data()};
  for (std::size_t area = 0; area < own.size(); ++area) {
    if (own[area].empty()) continue;
    if (device_of(own[area].data()) != device) return std::nullopt;
    runtime.await_programs_copies(device_, own[area].data());
    offer.buffers[area] = runtime.export_buffer(device_, own[area]);
    offer.is_hidden[area] = !offer.buffers[area];
  }
  if (!offer.is_hidden[0] && !offer.is_hidden[1]) return offer;
  try {
    buffers_[at(rank_)].back() = held_.emplace_back(runtime.take_on(device_, FifoRounds::fifo_bytes)).get();
  } catch (const Error&) {  // The host needs no room on the GPU.
    return std::nullopt;
  }
  offer.buffers.back() = runtime.export_buffer(device_, {held_.back().get(), FifoRounds::fifo_bytes});
  return offer.buffers.back() ? std::optional{offer} : std::nullopt;
}

// A rank leaves a stage once all have reached it.
MappedCall::Outcome MappedCall::take_step(const Call& call, const CallId& id, const StepGraph& plan) {
  if (is_between_nodes_) {
    const Progress progress = executor_.advance();
    awaited_ = executor_.awaited();
    if (progress == Progress::finished) begin_pass(pass_ + 1);
    return progress == Progress::none ? Outcome::waiting : Outcome::moved;
  }
  const std::uint32_t own = own_stage();
  const std::uint32_t of_all = slowest(id);
  if (of_all == declined) return end(Outcome::declined);
  if (of_all < own) return Outcome::waiting;

  if (own == offered) {
    map(call, id, plan) ? begin_pass(0) : own_stage().store(declined);
  } else if (within_round(own) == loaded) {
    run(call);
  } else {
    if (round_) copy(round_->stores, false);
    if (rounds_ && round_number_ + 1 < rounds_->size()) return begin_round(round_number_ + 1), Outcome::moved;
    if (pass_ + 1 == plan_->passes.size()) return end(Outcome::finished);
    executor_.begin({call.signature, call.output, call.output, true}, id, *plan_->between_nodes, nullptr);
    is_between_nodes_ = true;
  }
  return Outcome::moved;
}

// False if the call cannot go this way.
bool MappedCall::map(const Call& call, const CallId& id, const StepGraph& plan) {
  const auto offer_of = [&](int rank) -> const Offer& {
    return *reinterpret_cast<const Offer*>(cell_of(rank, id).payload(sizeof(Offer)));
  };
  const bool is_by_blocks = plan.uneven && !traits_of(call.signature.collective).reduces;
  std::vector<SinglePass::PeerBlocks> blocks;
  SinglePass::Ranks in_place;
  for (int rank = 0; rank < std::ssize(node_); ++rank) {
    const Offer& offer = offer_of(rank);
    in_place[at(rank)] = offer.in_place;
    workers_[at(rank)] = offer.gpu == offer_of(rank_).gpu;
    for (std::size_t area = 0; area < hidden_.size(); ++area) hidden_[area][at(rank)] = offer.is_hidden[area];
    if (is_by_blocks) blocks.push_back(offer.blocks);
  }
  plan_ = is_by_blocks ? std::make_shared<const MappedPlan>(MappedPlan{{{blocks, in_place}}})
                       : plans_.find(call, plan, in_place);
  if (!plan_->is_possible()) return false;
  if (std::countr_zero(workers_.to_ulong()) != rank_) workers_.reset();

  for (int rank = 0; rank < std::ssize(node_) && workers_.any(); ++rank) {
    for (std::size_t area = 0; area < buffers_[at(rank)].size() && rank != rank_; ++area) {
      const std::optional<ExportedBuffer>& buffer = offer_of(rank).buffers[area];
      if (!buffer) continue;
      buffers_[at(rank)][area] = held_.emplace_back(device_runtime()->map_buffer(device_, *buffer)).get();
      if (!held_.back()) return false;
    }
  }
  return true;
}

void MappedCall::begin_pass(std::size_t number) {
  is_between_nodes_ = false;
  pass_ = number;
  if (hidden_ != FifoRounds::Hidden{}) rounds_.emplace(plan_->passes[pass_], hidden_);
  begin_round(0);
}

void MappedCall::begin_round(std::size_t number) {
  round_number_ = number;
  if (rounds_) copy(round_.emplace(rounds_->round(number, rank_)).loads, true);
  ++own_stage();
}

// This rank says that it runs and then looks who has withdrawn, and abandon() does the reverse. So one sees the other.
void MappedCall::run(const Call& call) {
  ++own_stage();
  if (is_any(withdrawn)) return void(--own_stage());
  const SinglePass& pass = round_ ? round_->pass : plan_->passes[pass_];
  bool is_all = workers_.none();
  for (std::size_t done = 0; !is_all;) {
    Folds batch{pass_ == 0 ? arithmetic_of(call.signature, context_.size()) : Arithmetic{}};
    is_all = pass.fill(batch, done, workers_, buffers_);
    if (batch.count > 0) device_runtime()->fold(device_, batch);
  }
  ++own_stage();
}

void MappedCall::copy(std::span<const FifoRounds::Copy> copies, bool into_fifo) {
  const auto& own = buffers_[at(rank_)];
  for (const auto& [place, slot, bytes] : copies) {
    std::byte* const in_buffer = own[static_cast<std::size_t>(place.area)] + place.offset;
    std::byte* const in_fifo = own.back() + slot;
    device_runtime()->start_copy(device_, into_fifo ? in_fifo : in_buffer, into_fifo ? in_buffer : in_fifo, bytes);
  }
  if (!copies.empty()) device_runtime()->finish_copies(device_);
}

// A rank that has not posted counts as one that has withdrawn. The wait learns from the monitor which of the two it is.
std::uint32_t MappedCall::slowest(const CallId& id) {
  std::uint32_t found = UINT32_MAX;
  for (int rank = 0; rank < std::ssize(node_); ++rank) {
    std::atomic<std::uint32_t>*& shown = stages_[at(rank)];
    if (const Board::Cell cell = cell_of(rank, id); shown == nullptr && cell.has(id))
      shown = reinterpret_cast<std::atomic<std::uint32_t>*>(cell.payload(sizeof(Stage)));
    const std::uint32_t stage = shown != nullptr ? shown->load() : withdrawn;
    if (stage < found) awaited_ = node_[at(rank)];
    found = std::min(found, stage);
  }
  return found;
}

bool MappedCall::is_any(Stage stage) const {
  return std::ranges::any_of(stages_,
                             [&](const auto* shown) { return shown != nullptr && within_round(*shown) == stage; });
}

MappedCall::Outcome MappedCall::end(Outcome outcome) {
  stages_ = {};
  held_.clear();
  round_.reset();
  rounds_.reset();
  is_between_nodes_ = false;
  return outcome;
}

// A peer that dies while it runs would be waited for in vain.
void MappedCall::abandon() noexcept {
  if (std::ssize(node_) > SinglePass::most_ranks) return;
  if (stages_[at(rank_)] != nullptr) own_stage() = withdrawn;
  const auto latest = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  while (is_any(running) && std::chrono::steady_clock::now() < latest) std::this_thread::yield();
  end(Outcome::declined);
}

}  // namespace mullion::detail
