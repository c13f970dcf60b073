#include "coll/execute/mapped_call.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

namespace mullion::detail {

static_assert(Board::most_ranks <= SinglePass::most_ranks);

MappedCall::Outcome MappedCall::advance(Board& board, const Call& call, const CallId& id) {
  if (stages_[at(context_.rank())] == nullptr) {
    if (const std::optional<int> reader = board.late_reader(id)) {
      awaited_ = *reader;
      return Outcome::waiting;
    }
    const Stage first = offer(board, call, id);
    auto* const stage = std::construct_at(reinterpret_cast<std::atomic<Stage>*>(board.draft(id, sizeof(Stage))), first);
    board.cell_for(context_.rank(), id).post(id);  // That one copy serves all, since its stage changes.
    if (first == Stage::declined) return Outcome::declined;
    stages_[at(context_.rank())] = stage;
  }
  for (;;) {
    const Stage own = own_stage();
    const Stage of_all = slowest(board, id);
    if (of_all == Stage::declined) return end(Outcome::declined);
    if (of_all < own) return Outcome::waiting;
    if (own == Stage::finished) return end(Outcome::finished);
    own_stage() = own == Stage::offered ? map(board, call, id) : run(call);
  }
}

MappedCall::Stage MappedCall::offer(Board& board, const Call& call, const CallId& id) {
  if (call.input_map != nullptr || call.output_map != nullptr) return Stage::declined;
  const CollectiveTraits& traits = traits_of(call.signature.collective);
  const auto is_used = [&](Extent extent) {
    return blocks_in(extent, context_.size(), context_.rank() == call.signature.root) > 0;
  };
  auto* const input = const_cast<std::byte*>(call.input);  // which no fold writes
  std::array<std::byte*, 2>& own = buffers_[at(context_.rank())];
  own = {is_used(traits.input) && !call.in_place ? input : nullptr, is_used(traits.output) ? call.output
                                                                    : call.in_place        ? input
                                                                                           : nullptr};

  const std::optional<Device> device = device_of(own[0] != nullptr ? own[0] : own[1]);
  if (!device || !device_runtime()->makes_single_passes(context_.settings.gpu_single_pass)) return Stage::declined;
  device_ = *device;
  Offer made{.gpu = device_runtime()->identity_of(device_), .in_place = call.in_place};
  for (std::size_t area = 0; area < own.size(); ++area) {
    if (own[area] == nullptr) continue;
    made.buffers[area] = device_runtime()->export_buffer(device_, own[area]);
    if (!made.buffers[area]) return Stage::declined;
    device_runtime()->await_programs_copies(device_, own[area]);
  }
  std::construct_at(reinterpret_cast<Offer*>(board.draft(id, sizeof(Offer))), made);
  return Stage::offered;
}

MappedCall::Stage MappedCall::map(Board& board, const Call& call, const CallId& id) {
  const auto offer_of = [&](int rank) -> const Offer& {
    return *reinterpret_cast<const Offer*>(board.cell_for(rank, id).payload(sizeof(Offer)));
  };
  SinglePass::Ranks in_place;
  workers_.reset();
  for (int rank = 0; rank < context_.size(); ++rank) {
    in_place[at(rank)] = offer_of(rank).in_place;
    workers_[at(rank)] = offer_of(rank).gpu == offer_of(context_.rank()).gpu;
  }
  if (std::countr_zero(workers_.to_ulong()) != context_.rank()) {
    workers_.reset();
    return Stage::mapped;
  }
  pass_ = &passes_.find(call, in_place);
  if (!pass_->is_possible()) return Stage::declined;
  for (int rank = 0; rank < context_.size(); ++rank) {
    for (std::size_t area = 0; area < 2 && rank != context_.rank(); ++area) {
      const std::optional<ExportedBuffer>& buffer = offer_of(rank).buffers[area];
      if (!buffer) continue;
      buffers_[at(rank)][area] = mappings_.emplace_back(device_runtime()->map_buffer(device_, *buffer)).get();
      if (!mappings_.back()) return Stage::declined;
    }
  }
  return Stage::mapped;
}

// This rank says that it runs and then looks who has withdrawn, and abandon() does the reverse. So one sees the other.
MappedCall::Stage MappedCall::run(const Call& call) {
  own_stage() = Stage::running;
  if (is_any(Stage::withdrawn)) return Stage::mapped;
  bool is_all = workers_.none();
  for (std::size_t done = 0; !is_all;) {
    Folds batch{arithmetic_of(call.signature, context_.size())};
    is_all = pass_->fill(batch, done, workers_, buffers_);
    if (batch.count > 0) device_runtime()->fold(device_, batch);
  }
  return Stage::finished;
}

// A rank that has not posted counts as one that has withdrawn. The wait learns from the monitor which of the two it is.
MappedCall::Stage MappedCall::slowest(Board& board, const CallId& id) {
  Stage found = Stage::finished;
  for (int rank = 0; rank < context_.size(); ++rank) {
    std::atomic<Stage>*& shown = stages_[at(rank)];
    if (const Board::Cell cell = board.cell_for(rank, id); shown == nullptr && cell.has(id))
      shown = reinterpret_cast<std::atomic<Stage>*>(cell.payload(sizeof(Stage)));
    const Stage stage = shown != nullptr ? shown->load() : Stage::withdrawn;
    if (stage < found) awaited_ = rank;
    found = std::min(found, stage);
  }
  return found;
}

bool MappedCall::is_any(Stage stage) const {
  return std::ranges::any_of(stages_,
                             [&](const std::atomic<Stage>* shown) { return shown != nullptr && *shown == stage; });
}

MappedCall::Outcome MappedCall::end(Outcome outcome) {
  stages_ = {};
  mappings_.clear();
  return outcome;
}

// A peer that dies while it runs would be waited for in vain.
void MappedCall::abandon() noexcept {
  if (context_.size() > SinglePass::most_ranks || stages_[at(context_.rank())] == nullptr) return;
  own_stage() = Stage::withdrawn;
  const auto latest = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  while (is_any(Stage::running) && std::chrono::steady_clock::now() < latest) std::this_thread::yield();
  end(Outcome::declined);
}

}  // namespace mullion::detail
