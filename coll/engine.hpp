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
  static Engine& of(TeamState& team) { return team.collectives ? static_cast<Engine&>(*team.collectives) : make(team); }

  explicit Engine(TeamState& team);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override;

  /// Returns when the call is complete. A template, so that each entry point gets a direct path of its own.
  template <Collective C>
  void run(const Call& call) {
    if (call.signature.bytes >= direct_limits_[index_of(C)]) return run_queued(call);
    if (unfinished_.load(std::memory_order_acquire)) [[unlikely]] {  // pairs with the store in finish_front()
      wait(last_queued_);
    }
    const CallId id = monitor_.enter(call.signature);
    DirectCall{channels_, rank_, ranks_, call, id}.run<C>();
  }

  /// Starts a call with the given algorithm, or else the default, and returns its number. Any wait in the process
  /// advances it. Either all ranks start() a call or all run() it.
  std::uint64_t start(const Call& call, Schedule::Recipe algorithm = nullptr);

  /// Returns when that call and all before it are complete.
  void wait(std::uint64_t number);

  bool advance() noexcept override;

 private:
  class Turn;

  static Engine& make(TeamState& team);
  void run_queued(Call call);
  void enqueue(const Call& call, const CallId& id, Schedule::Recipe algorithm);
  bool work();
  void work_until(std::uint64_t number);
  void finish_front();
  void give_up(std::uint64_t number) noexcept;

  Monitor& monitor_;
  std::array<std::size_t, collective_traits.size()> direct_limits_{};
  std::atomic<bool> unfinished_{false};
  Channels& channels_;
  int rank_;
  int ranks_;

  std::atomic<bool> busy_{false};  // held for all below, by a Turn
  PlanCache plans_;
  Executor executor_;
  std::vector<Task> queue_;
  std::size_t front_ = 0;
  std::uint64_t last_queued_ = 0;
  std::uint64_t first_lost_ = 0;  // 0 if none
};

}  // namespace mullion::detail
