#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "coll/call.hpp"
#include "coll/execute/audit.hpp"
#include "coll/execute/board_executor.hpp"
#include "coll/execute/count_exchange.hpp"
#include "coll/execute/direct.hpp"
#include "coll/execute/mapped_call.hpp"
#include "coll/execute/plan_cache.hpp"
#include "coll/execute/task.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// Runs one team's collectives, in call order, from one queue.
class Engine final : public TeamWork {
 public:
  static Engine& of(TeamState& team) { return team.collectives ? static_cast<Engine&>(*team.collectives) : make(team); }

  explicit Engine(TeamState& team);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override;

  /// Returns when the call is complete. A template, so that each entry point gets a direct path of its own.
  template <Collective C>
  void run(const Call& call) {
    if (!has_shortcut_for(C, call.signature.bytes)) return run_queued(call.rebuilt());
    if (may_have_gpu() && has_device_buffer(call.rebuilt())) [[unlikely]] {
      return run_queued(call.rebuilt());
    }
    const CallId id = enter_directly(call);
    DirectCall<C> direct{channels_, rank_, ranks_, call, id};
    direct.post();
    direct.finish();
  }

  /// Whether that passes the queue by.
  [[nodiscard]] bool has_shortcut_for(Collective collective, std::size_t bytes) const {
    return bytes < shortcut_limits_[index_of(collective)];
  }

  /// Returns when a call with extras is complete.
  void run(const Call& call, const Extras& extras);

  /// Whether the exception being handled fails the current call alone. If so, the team is ready for the next.
  [[nodiscard]] bool recover() noexcept;

  /// Whether such a call goes over the board in one step.
  [[nodiscard]] bool goes_directly(Collective collective, std::size_t bytes) const {
    return bytes < direct_limits_[index_of(collective)];
  }

  /// The plan for a call that is to be started. Null if it goes over the board.
  std::shared_ptr<const StepGraph> plan_for(const Call& call, const Extras& extras);

  /// Null unless MULLION_CHECK is on, and the call has counts that only pairs of ranks know.
  [[nodiscard]] std::shared_ptr<const PairCounts> counts_to_audit(const Call& call, const Extras& extras) const;

  /// Returns once a call that runs elsewhere has passed its audit.
  void audit(const Call& call, const Extras& extras, const CallId& id);

  [[nodiscard]] CountExchange& count_exchange() { return count_exchange_; }
  [[nodiscard]] PlanCache& plans() { return plans_; }
  [[nodiscard]] const Selector& selector() const { return selector_; }

  /// Gives a task its id and starts it. Returns its number. Any wait in the process advances it.
  std::uint64_t start(Task task, Mode mode = Mode::nonblocking);

  [[nodiscard]] bool has_completed(std::uint64_t number) const {
    return last_completed_.load(std::memory_order_acquire) >= number;  // pairs with the store in finish_front()
  }

  /// Whether wait() would return or throw at once.
  bool test(std::uint64_t number);

  /// Returns when that call and all before it are complete.
  void wait(std::uint64_t number);

  /// Returns when that call uses its buffers no more. An exception does not wait for it, but breaks the team.
  void let_go(std::uint64_t number, Departure how) noexcept;

  /// Collectives belong to no one rank, and so only to a wait for any.
  void wait_for_detached(int rank) override {
    if (rank == any_rank) wait(last_detached_);
  }
  void abandon_detached() noexcept override { let_go(last_detached_, Departure::by_exception); }
  void let_go_of_all(Departure how) noexcept override { let_go(last_queued_, how); }
  bool advance() noexcept override;

 private:
  class Turn;

  static Engine& make(TeamState& team);

  CallId enter_directly(const Call& call) {
    if (unfinished_.load(std::memory_order_acquire)) [[unlikely]] {  // pairs with the store in finish_front()
      wait(last_queued_);
    }
    return monitor_.enter(call.signature);
  }

  static bool has_device_buffer(Call call);
  void run_queued(Call call);
  Call stage_whole(const Call& call);
  void run_queued(const Call& call, const Extras& extras, const CallId& id);
  template <class MakeTask>
  void enqueue(const CallId& id, MakeTask make_task);
  bool work_while_it_moves() noexcept;
  void watch_for_trouble();
  void begin_front();
  void begin_moving_data();
  bool work();
  Progress advance_mapped(const Task& task);
  Progress advance_on_board(const Task& task);
  template <Collective C>
  Progress advance_directly(const Task& task);
  void work_until(std::uint64_t number);
  void finish_front();
  void give_up(std::uint64_t number) noexcept;

  Monitor& monitor_;
  std::array<std::size_t, collective_traits.size()>
      shortcut_limits_{};  // as the direct ones, unless it is traced or checked
  std::atomic<bool> unfinished_{false};
  Channels& channels_;
  int rank_;
  int ranks_;

  std::array<std::size_t, collective_traits.size()> direct_limits_{};
  std::array<std::size_t, collective_traits.size()> board_limits_{};
  const Shape& shape_;
  bool audits_;
  std::optional<Recorder> recorder_;
  Selector selector_;
  PlanCache plans_;
  std::atomic<std::uint64_t> last_completed_{0};
  std::atomic<std::uint64_t> last_queued_{0};
  std::atomic<std::uint64_t> last_detached_{0};
  std::atomic<std::uint64_t> first_lost_{0};             // 0 if none
  std::atomic<std::chrono::nanoseconds> awaited_for_{};  // in wait_any(), if that has tested since the last inspection

  std::atomic<bool> busy_{false};  // held for all below, by a Turn
  Executor executor_;
  std::optional<BoardExecutor> board_executor_;  // for a large team, or one on several nodes
  MappedCall mapped_;
  Audit audit_;
  CountExchange count_exchange_;
  std::vector<Task> queue_;
  std::size_t front_ = 0;
  bool is_auditing_ = false;                 // the front
  bool is_mapped_ = false;                   // the front, until it has declined
  bool has_posted_ = false;                  // for the front, if that has no plan
  Recorder::Clock::time_point front_began_;  // if it is traced
  int awaited_ = any_rank;
  std::uint64_t idle_looks_ = 0;  // by advance(), since anything moved
  std::chrono::steady_clock::time_point idle_since_;
};

/// Engine::audit(), for gpu/.
void audit_now(TeamState& team, const Call& call, const Extras& extras, const CallId& id);

}  // namespace mullion::detail
