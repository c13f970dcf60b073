#pragma once

#include <array>
#include <map>
#include <vector>

#include "coll/call.hpp"
#include "coll/execute/executor.hpp"
#include "coll/schedule/board_plan.hpp"
#include "lib/kernels/adaptive_copy.hpp"
#include "rma/channel/board.hpp"

namespace mullion::detail {

/// Runs the small calls of a large team, or of one on several nodes, on the board, a step at a time. It keeps no
/// partial results, and so serves only the reductions that have none.
class BoardExecutor {
 public:
  /// `channels` may be null for a team on one node.
  BoardExecutor(Board& board, AdaptiveCopy& copier, Channels* channels, const Shape& shape, int rank,
                const Kernels& all = kernels())
      : board_(board),
        copier_(copier),
        channels_(channels),
        kernels_(all),
        shape_(shape),
        rank_(rank),
        reached_(shape.node_ranks(rank).size()) {}

  void begin(Schedule::Recipe recipe, const Call& call, const CallId& id);

  /// Runs the steps whose operands are there.
  Progress advance();

  [[nodiscard]] int awaited() const { return awaited_; }

 private:
  // The last call that posted in a place of the rings.
  struct Use {
    std::uint64_t number = 0;
    const BoardPlan* plan = nullptr;
  };

  const BoardPlan& plan_for(Schedule::Recipe recipe, Collective collective, int root);
  bool may_post();
  bool has_operands(const BoardPlan::Step& step);
  const std::byte* find_operand(const BoardPlan::Operand& operand);
  bool may_send(const BoardPlan::Step& step);
  void run(const BoardPlan::Step& step);
  [[nodiscard]] std::byte* address_of(BoardPlan::Local local);

  Board& board_;
  AdaptiveCopy& copier_;
  Channels* channels_;
  const Kernels& kernels_;
  const Shape& shape_;
  int rank_;
  std::map<std::pair<std::uintptr_t, int>, BoardPlan> plans_;  // by recipe and root
  std::array<Use, Board::cells> uses_{};
  std::vector<std::uint64_t> reached_;  // by each rank of the node, when this one last looked
  std::uint64_t all_reached_ = 0;

  // Of the current call.
  const BoardPlan* plan_ = nullptr;
  Call call_{};
  CallId id_;
  std::size_t bytes_ = 0;
  std::size_t next_step_ = 0;
  bool has_cells_ = false;
  int awaited_ = any_rank;
  std::vector<Operand> operands_;  // of the next step, like the slot
  SlotPool::Slot* slot_ = nullptr;
  std::vector<std::max_align_t> scratch_;
};

}  // namespace mullion::detail
