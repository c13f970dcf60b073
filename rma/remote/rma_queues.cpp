#include "rma/remote/rma_queues.hpp"

#include <algorithm>

#include "rma/mpi/progress.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

// Beyond this, starting an operation waits for the earlier ones, so that neither our memory nor MPI's grows.
constexpr std::size_t most_operations_per_target = 4096;

// Open MPI 5 over UCX is reported to abort near 255 outstanding requests.
constexpr std::size_t most_probes = 64;

}  // namespace

void RmaQueues::run(int rank, Operation& operation) {
  if (!idle_.load()) {
    std::unique_lock lock{mutex_};
    const auto queue = queues_.find(rank);
    const bool is_fenced = queue != queues_.end() && !queue->second.held.empty();
    lock.unlock();
    if (is_fenced) quiet(rank);
  }
  while (const Location* const place = operation.next_stage()) {
    if (registry().is_crowded()) {  // MPICH's flush never yields the core, which the target may need
      std::byte probed{};
      MpiRequest probe = place->window->start_get(place->target, {&probed, 1});
      wait_out([&] { return probe.test(); });
    }
    place->window->flush(rank);
  }
  // The program may be polling. MPI can serve a rank on its own part without serving anyone else.
  if (rank == context_.rank()) drive_mpi();
  PendingWork::advance_all();
}

void RmaQueues::start(int rank, const std::shared_ptr<Operation>& operation) {
  bool was_idle = false;
  bool is_full = false;
  {
    const std::lock_guard lock{mutex_};
    try {
      throw_any_failure();
      was_idle = idle_.exchange(false);
      Queue& queue = queues_[rank];
      if (queue.held.empty()) {
        queue.active.push_back(operation);
        if (!begin_stage(queue, *operation)) queue.active.pop_back();
      } else {
        queue.held.push_back(operation);
      }
      is_full = queue.active.size() + queue.held.size() >= most_operations_per_target;
    } catch (...) {
      operation->finish();
      give_up();
      throw;
    }
  }
  if (was_idle) schedule();
  if (is_full) quiet(rank);
}

bool RmaQueues::test(int rank, const Operation& operation) {
  if (operation.is_finished()) return true;
  if (const std::unique_lock lock{mutex_, std::try_to_lock}) work(rank, IfBusy::pass);
  return operation.is_finished();
}

void RmaQueues::wait(int rank, const Operation& operation) {
  if (operation.is_finished() && idle_.load()) return;
  work_until(rank, [&] { return operation.is_finished(); });
}

void RmaQueues::quiet(int rank) {
  if (!idle_.load()) work_until(rank, [&] { return rank == any_rank ? queues_.empty() : !queues_.contains(rank); });
  std::atomic_thread_fence(std::memory_order_seq_cst);  // plain stores are complete too
}

void RmaQueues::fence(int rank) {
  std::atomic_thread_fence(std::memory_order_release);  // pairs with the fence in a get of a later write
  if (idle_.load()) return;
  std::vector<int> near;
  {
    const std::lock_guard lock{mutex_};
    for (auto& [target, queue] : queues_) {
      if (rank != any_rank && target != rank) continue;
      if (queue.held.empty() || queue.held.back()) queue.held.emplace_back();
      const bool shares_memory =
          context_.transport() != Transport::rma && context_.shape.same_node(target, context_.rank());
      if (shares_memory || target == context_.rank()) near.push_back(target);
    }
  }
  for (const int target : near) quiet(target);  // a later plain store would pass the queue by
}

void RmaQueues::drain() noexcept {
  try {
    quiet(any_rank);
  } catch (...) {  // It has broken the team.
  }
}

bool RmaQueues::advance() noexcept {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) return true;
  work(any_rank, IfBusy::pass);
  return !queues_.empty();
}

// `done` is called with the mutex held.
template <class Done>
void RmaQueues::work_until(int rank, Done done) {
  const IfBusy if_busy = registry().is_crowded() ? IfBusy::pass : IfBusy::wait;
  wait_out([&] {
    const std::lock_guard lock{mutex_};
    while (!done()) {
      work(rank, if_busy);
      if (if_busy == IfBusy::pass) break;
    }
    throw_any_failure();
    return done();
  });
}

// Completes one stage of the queue of `rank`, or of every queue.
void RmaQueues::work(int rank, IfBusy if_busy) noexcept {
  try {
    auto [entry, end] = rank == any_rank ? std::pair{queues_.begin(), queues_.end()} : queues_.equal_range(rank);
    while (entry != end) {
      auto& [target, queue] = *entry;
      if (if_busy == IfBusy::wait || has_answered(queue)) complete_stage(target, queue);
      entry = queue.active.empty() && queue.held.empty() ? queues_.erase(entry) : std::next(entry);
    }
    if (queues_.empty() && !failure_) idle_.store(true);
  } catch (...) {
    give_up();
  }
}

bool RmaQueues::has_answered(Queue& queue) {
  if (queue.windows.empty()) return true;
  if (!queue.probe) {
    if (probes_ == most_probes) return false;
    queue.probe = queue.last.window->start_get(queue.last.target, {&queue.probed, 1});
    ++probes_;
  }
  return queue.probe->test();
}

void RmaQueues::complete_stage(int rank, Queue& queue) {
  for (const Window* window : queue.windows) window->flush(rank);
  queue.windows.clear();
  if (queue.probe) {
    queue.probe->finish();
    queue.probe.reset();
    --probes_;
  }
  for (const auto& operation : queue.active) begin_stage(queue, *operation);
  const auto drop_finished = [&] { std::erase_if(queue.active, [](const auto& each) { return each->is_finished(); }); };
  drop_finished();

  while (queue.active.empty() && !queue.held.empty()) {
    for (queue.held.pop_front(); !queue.held.empty() && queue.held.front(); queue.held.pop_front()) {
      begin_stage(queue, *queue.active.emplace_back(queue.held.front()));
    }
    drop_finished();
  }
}

// False if the operation had none left.
bool RmaQueues::begin_stage(Queue& queue, Operation& operation) {
  const Location* const place = operation.next_stage();
  if (place == nullptr) {
    operation.finish();
    return false;
  }
  queue.last = *place;
  if (std::ranges::find(queue.windows, place->window) == queue.windows.end()) queue.windows.push_back(place->window);
  return true;
}

// Turns the exception being handled into the team's cause, and drops every operation.
void RmaQueues::give_up() noexcept {
  if (!failure_) failure_ = context_.monitor.break_off_later_calls();
  for (auto& [rank, queue] : queues_) {
    for (const Window* window : queue.windows) window->try_flush(rank);
    if (queue.probe) queue.probe->finish();
    for (const auto& operation : queue.active) operation->finish();
    for (const auto& operation : queue.held) {
      if (operation) operation->finish();
    }
  }
  queues_.clear();
  idle_.store(false);
}

void RmaQueues::throw_any_failure() const {
  if (failure_) throw Error{*failure_};
}

}  // namespace mullion::detail
