#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "rma/remote/operation.hpp"
#include "rma/team/registry.hpp"
#include "rma/team/team_context.hpp"
#include "rma/team/team_work.hpp"

namespace mullion::detail {

/// A team's one-sided operations that are under way in MPI, in a queue for each target. Any thread may call it.
///
/// Only a flush completes a put, and a flush blocks until the target serves it. So whatever must not block first asks
/// the target for a byte, and flushes once that has come.
class RmaQueues final : public TeamWork {
 public:
  explicit RmaQueues(TeamContext& context) : context_(context) {}
  RmaQueues(const RmaQueues&) = delete;
  RmaQueues& operator=(const RmaQueues&) = delete;
  ~RmaQueues() override { withdraw(); }

  /// Returns when the operation is complete.
  void run(int rank, Operation& operation);

  /// Any wait in the process advances it.
  void start(int rank, const std::shared_ptr<Operation>& operation);

  [[nodiscard]] bool test(int rank, const Operation& operation);
  void wait(int rank, const Operation& operation);

  /// As Team's, for one rank or any_rank.
  void quiet(int rank);
  void fence(int rank);

  /// quiet() for all ranks, whether or not that fails.
  void drain() noexcept;

  void wait_for_detached(int rank) override { quiet(rank); }
  void let_go_of_all(Departure /*how*/) noexcept override { drain(); }
  bool advance() noexcept override;

 private:
  enum class IfBusy : std::uint8_t { wait, pass };

  struct Queue {
    std::vector<std::shared_ptr<Operation>> active;
    std::deque<std::shared_ptr<Operation>> held;  // behind a fence, for which null stands
    std::vector<const Window*> windows;           // that the active ones have used
    Location last;
    std::optional<MpiRequest> probe;
    std::byte probed{};
  };

  template <class Done>
  void work_until(int rank, Done done);
  void work(int rank, IfBusy if_busy) noexcept;
  bool has_answered(Queue& queue);
  void complete_stage(int rank, Queue& queue);
  static bool begin_stage(Queue& queue, Operation& operation);
  void give_up() noexcept;
  void throw_any_failure() const;

  TeamContext& context_;
  std::atomic<bool> idle_{true};  // and has not failed

  std::mutex mutex_;  // for all below
  std::map<int, Queue> queues_;
  std::size_t probes_ = 0;
  std::optional<Error> failure_;
};

}  // namespace mullion::detail
