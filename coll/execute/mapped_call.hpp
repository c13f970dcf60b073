#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "coll/execute/executor.hpp"
#include "coll/execute/fifo_rounds.hpp"
#include "coll/execute/mapped_plan.hpp"
#include "lib/device/runtime.hpp"
#include "rma/channel/board.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Runs a node's part of an ordinary call in single passes, if all its ranks' buffers are in GPU memory. The hosts do
/// all the waiting, on the board, so no kernel spins. One rank on each GPU does the work of all ranks there.
class MappedCall {
 public:
  enum class Outcome : std::uint8_t { waiting, moved, finished, declined };

  /// `executor` runs what goes between nodes.
  MappedCall(const TeamContext& context, Channels& channels, Executor& executor, const Selector& selector,
             const PlanCache& plans)
      : context_(context),
        channels_(channels),
        executor_(executor),
        plans_(context.shape, context.rank(), selector, plans) {}

  /// Whether the largest nodes of a team with memory of its own may run such a call here.
  static bool serves(const Signature& signature, const Shape& shape);

  /// Whether all of the node's ranks begin such a call here.
  [[nodiscard]] bool suits(const Signature& signature) const { return context_.may_have_gpus && suits_gpus(signature); }

  /// Does what can be done without waiting for a rank. Once it has declined, on all of the node's ranks alike, the call
  /// must run by `plan`. A rank with buffers in host memory declines at once, and waits for nobody.
  Outcome advance(const Call& call, const CallId& id, const StepGraph& plan);

  /// In place of that, for a rank that has nothing left to move.
  void decline(const CallId& id);

  [[nodiscard]] int awaited() const { return awaited_; }

  /// Forgets a call that will not finish. Returns once no peer's kernel uses this rank's buffers.
  void abandon() noexcept;

 private:
  /// How far a rank has come. It shows that beside the flag of its cell on the board. Each round has the last three,
  /// and counts on from the round before.
  enum Stage : std::uint32_t { declined, withdrawn, offered, loaded, running, finished };
  static Stage within_round(std::uint32_t stage) {
    return Stage(stage < loaded ? stage : loaded + (stage - loaded) % 3);
  }

  /// The rest of the cell.
  struct Offer {
    std::array<std::optional<ExportedBuffer>, 3> buffers{};  // by area, with a FIFO as scratch
    std::array<bool, 2> is_hidden{};                         // by area
    bool in_place = false;
    std::size_t gpu = 0;
    SinglePass::PeerBlocks blocks{};
  };
  static_assert(sizeof(Offer) <= Board::offer_capacity);

  [[nodiscard]] bool suits_gpus(const Signature& signature) const;
  [[nodiscard]] Board::Cell cell_of(int local_rank, const CallId& id) const {
    return channels_.node_board()->offer_cell_for(node_[at(local_rank)], id);
  }
  std::atomic<std::uint32_t>& show(Stage stage, const CallId& id) const;
  std::optional<Offer> make_offer(const Call& call, const StepGraph& plan);
  Outcome take_step(const Call& call, const CallId& id, const StepGraph& plan);
  bool map(const Call& call, const CallId& id, const StepGraph& plan);
  void begin_pass(std::size_t number);
  void begin_round(std::size_t number);
  void run(const Call& call);
  void copy(std::span<const FifoRounds::Copy> copies, bool into_fifo);
  std::uint32_t slowest(const CallId& id);
  [[nodiscard]] bool is_any(Stage stage) const;
  [[nodiscard]] std::atomic<std::uint32_t>& own_stage() const { return *stages_[at(rank_)]; }
  Outcome end(Outcome outcome);

  const TeamContext& context_;
  Channels& channels_;
  Executor& executor_;
  const std::span<const int> node_ = context_.shape.node_ranks(context_.rank());
  const int rank_ = context_.shape.local_rank(context_.rank());  // All below is numbered so too.
  MappedPlans plans_;
  int awaited_ = any_rank;

  std::array<std::atomic<std::uint32_t>*, SinglePass::most_ranks> stages_{};  // null until that rank has posted
  Device device_{};
  SinglePass::Ranks workers_;  // whose shares this rank runs
  SinglePass::Buffers buffers_{};
  std::vector<PooledMemory> held_;  // the peers' buffers, and this rank's FIFO
  FifoRounds::Hidden hidden_{};
  std::shared_ptr<const MappedPlan> plan_;
  std::size_t pass_ = 0;
  bool is_between_nodes_ = false;
  std::optional<FifoRounds> rounds_;  // if any buffer is hidden, like the next
  std::optional<FifoRounds::Round> round_;
  std::size_t round_number_ = 0;
};

}  // namespace mullion::detail
