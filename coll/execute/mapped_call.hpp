#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "coll/check/single_pass.hpp"
#include "lib/device/runtime.hpp"
#include "rma/channel/board.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Runs an ordinary call on one node as a single pass, if all ranks' buffers are in GPU memory that the others can map.
/// The hosts do all the waiting, on the board, so no kernel spins. One rank on each GPU does the work of all ranks
/// there.
class MappedCall {
 public:
  enum class Outcome : std::uint8_t { waiting, finished, declined };

  MappedCall(const TeamContext& context, const Selector& selector)
      : context_(context), passes_(context.shape, selector) {}

  /// Whether all ranks begin such a call here, if their team has a board.
  [[nodiscard]] bool suits(const Signature& signature) const {
    const bool has_ranks_that_only_send = traits_of(signature.collective).rooted || is_scan(signature.collective);
    return context_.may_have_gpus && signature.bytes > (has_ranks_that_only_send ? most_sent_ahead : most_by_host) &&
           SinglePass::suits(signature) && context_.size() <= SinglePass::most_ranks;
  }

  /// Does what can be done without waiting for a rank. Once it has declined, on all ranks alike, the call must run by
  /// its plan. A rank with buffers in host memory declines at once, and waits for nobody.
  Outcome advance(Board& board, const Call& call, const CallId& id);

  [[nodiscard]] int awaited() const { return awaited_; }

  /// Forgets a call that will not finish. Returns once no peer's kernel uses this rank's buffers.
  void abandon() noexcept;

 private:
  static constexpr std::size_t most_by_host = Board::capacity;

  // In a single pass each rank waits for all. But a program may rely on a rank sending what its slots hold without
  // that.
  static constexpr std::size_t most_sent_ahead = std::size_t{2} << 20U;

  /// How far a rank has come. It shows that beside the flag of its cell on the board.
  enum class Stage : std::uint8_t { declined, withdrawn, offered, mapped, running, finished };

  /// The rest of the cell.
  struct Offer {
    std::array<std::optional<ExportedBuffer>, 2> buffers{};  // by area; empty if the call does not use it
    std::size_t gpu = 0;
    bool in_place = false;
  };

  Stage offer(Board& board, const Call& call, const CallId& id);
  Stage map(Board& board, const Call& call, const CallId& id);
  Stage run(const Call& call);
  Stage slowest(Board& board, const CallId& id);
  [[nodiscard]] bool is_any(Stage stage) const;
  [[nodiscard]] std::atomic<Stage>& own_stage() const { return *stages_[at(context_.rank())]; }
  Outcome end(Outcome outcome);

  const TeamContext& context_;
  SinglePassCache passes_;
  int awaited_ = any_rank;

  std::array<std::atomic<Stage>*, SinglePass::most_ranks> stages_{};  // by rank; null until it has posted
  Device device_{};
  const SinglePass* pass_ = nullptr;
  SinglePass::Ranks workers_;  // whose shares this rank runs
  SinglePass::Buffers buffers_{};
  std::vector<PooledMemory> mappings_;
};

}  // namespace mullion::detail
