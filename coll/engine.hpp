#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "coll/call.hpp"
#include "coll/execute/direct.hpp"
#include "coll/execute/executor.hpp"
#include "coll/execute/plan_cache.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// Runs one team's collectives, in call order, from one queue.
class Engine final : public PendingWork {
 public:
  static Engine& of(TeamState& team) {
    if (!team.collectives) [[unlikely]] {
      team.collectives = std::make_unique<Engine>(team);
    }
    return static_cast<Engine&>(*team.collectives);
  }

  explicit Engine(TeamState& team);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override;

  /// Returns when the call is complete.
  void run(const Call& call) {
    const CallId& id = monitor_.enter(call.signature);
    if (call.signature.bytes >= direct_limits_[index_of(call.signature.collective)]) return run_queued(call, id);
    if (unfinished_.load(std::memory_order_acquire)) [[unlikely]] {  // pairs with the store in finish_front()
      wait(last_queued_);
    }
    direct_.run(call, id);
  }

  /// Starts a call with the given algorithm, or else the default, and returns its number. Any wait in the process
  /// advances it. Either all ranks start() a call or all run() it.
  std::uint64_t start(const Call& call, Schedule::Recipe algorithm = nullptr);

  /// Returns when that call and all before it are complete.
  void wait(std::uint64_t number);

  bool advance() noexcept override;

 private:
  class Turn;

  void run_queued(const Call& call, const CallId& id);
  void enqueue(const Call& call, const CallId& id, Schedule::Recipe algorithm);
  bool work();
  void work_until(std::uint64_t number);
  void finish_front();
  void give_up(std::uint64_t number) noexcept;

  Monitor& monitor_;
  std::array<std::size_t, collective_traits.size()> direct_limits_{};
  std::atomic<bool> unfinished_{false};
  Direct direct_;

  std::atomic<bool> busy_{false};  // held for all below, by a Turn
  Channels& channels_;
  PlanCache plans_;
  Executor executor_;
  std::vector<Task> queue_;
  std::size_t front_ = 0;
  std::uint64_t last_queued_ = 0;
  std::uint64_t first_lost_ = 0;  // 0 if none
};

}  // namespace mullion::detail
