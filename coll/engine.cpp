#include "coll/engine.hpp"

#include <thread>
#include <utility>

#include "coll/execute/direct_uneven.hpp"
#include "coll/select/defaults.hpp"
#include "lib/limits.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

constexpr std::string_view on_the_board = "on the board";

class NothingToMove final : public Driver {
  Progress advance(Executor& /*executor*/, const CallId& /*id*/) override { return Progress::finished; }
};

}  // namespace

// The right to touch the queue. Not a mutex, since a thread that holds it may come back for it from inside a wait.
class Engine::Turn {
 public:
  enum class IfBusy : std::uint8_t { wait, pass };

  explicit Turn(Engine& engine, IfBusy if_busy = IfBusy::wait) : busy_(engine.busy_) {
    while (busy_.exchange(true, std::memory_order_acquire)) {  // pairs with the store in the destructor
      if (if_busy == IfBusy::pass) return;
      std::this_thread::yield();
    }
    held_ = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (held_) busy_.store(false, std::memory_order_release);  // pairs with the exchange in the constructor
  }

  explicit operator bool() const { return held_; }

 private:
  std::atomic<bool>& busy_;
  bool held_ = false;
};

Engine::Engine(TeamState& team)
    : monitor_(team.context.monitor),
      channels_(team.channels),
      rank_(team.context.rank()),
      ranks_(team.context.size()),
      shape_(team.context.shape),
      audits_(team.context.settings.check == true),
      recorder_(team.context.trace != nullptr
                    ? std::optional<Recorder>{std::in_place, *team.context.trace, rank_, ranks_}
                    : std::nullopt),
      selector_(team.context.shape, team.context.settings, MemoryKind::host, team.context.tuned),
      plans_(team.context.shape, rank_, team.channels.pool().slot_bytes(), selector_),
      executor_(team.channels, rank_, ranks_, recorder_ ? &*recorder_ : nullptr),
      mapped_(team.context, team.channels, executor_, selector_, plans_),
      audit_(team.context),
      count_exchange_(team.context) {
  // Beyond a small size, device buffers have better ways than a copy to the board.
  const std::size_t most = team.context.may_have_gpus ? Board::capacity : Board::capacity_for(ranks_);
  for (std::size_t i = 0; channels_.node_board() != nullptr && i < direct_limits_.size(); ++i) {
    direct_limits_[i] = std::min(selector_.direct_limit(static_cast<Collective>(i)), most + 1);
    board_limits_[i] = std::min(selector_.board_limit(static_cast<Collective>(i)), most + 1);
  }
  if (board_limits_ != direct_limits_)
    board_executor_.emplace(*channels_.node_board(), channels_.copier(), &channels_, shape_, rank_);
  if (!recorder_ && !audits_) shortcut_limits_ = direct_limits_;
}

Engine& Engine::make(TeamState& team) {
  team.collectives = std::make_unique<Engine>(team);
  team.work.add(*team.collectives);
  return static_cast<Engine&>(*team.collectives);
}

Engine::~Engine() { withdraw(); }

std::shared_ptr<const StepGraph> Engine::plan_for(const Call& call, const Extras& extras) {
  const Signature& signature = call.signature;
  const std::size_t index = index_of(signature.collective);
  if (index >= basic_collective_count || signature.bytes >= board_limits_[index]) return plans_.find(call, extras);
  // The board keeps no partial results. It combines in the order of the ranks only in a small team's reduce and
  // allreduce.
  const bool is_direct = goes_directly(signature.collective, signature.bytes);
  const bool needs_plan = signature.op == Op::Kind::scaled_sum ||
                          (signature.op == Op::Kind::function && signature.collective == Collective::reduce_scatter) ||
                          (!is_direct && (extras.custom || reduction_of(signature, nullptr).has_partials));
  return needs_plan ? plans_.find(call, extras) : nullptr;
}

std::shared_ptr<const PairCounts> Engine::counts_to_audit(const Call& call, const Extras& extras) const {
  if (!audits_ || traits_of(call.signature.collective).counts != Counts::known_to_each_pair) return nullptr;
  return std::make_shared<const PairCounts>(pair_counts_of(call, extras, rank_, ranks_));
}

void Engine::audit(const Call& call, const Extras& extras, const CallId& id) {
  const Turn turn{*this};
  enqueue(id, [&] {
    return Task{
        .call = call, .id = id, .counts = counts_to_audit(call, extras), .driver = std::make_unique<NothingToMove>()};
  });
  work_until(id.number);
}

void audit_now(TeamState& team, const Call& call, const Extras& extras, const CallId& id) {
  Engine::of(team).audit(call, extras, id);
}

std::uint64_t Engine::start(Task task, Mode mode) {
  // It would never meet a blocking call that goes another way.
  if (task.call.signature.action == Action::collective) task.call.signature.action = Action::started_collective;
  CallId id;
  bool is_left_over = false;
  {
    const Turn turn{*this};
    if (queue_.size() - front_ == most_calls_in_flight) {
      fail(ErrorCode::out_of_memory, task.call.signature.collective, " on rank ", rank_, ": ", most_calls_in_flight,
           " collectives are unfinished, which is as many as a team can have; wait for some");
    }
    id = task.id = monitor_.enter(task.call.signature);
    if (queue_.empty()) last_completed_.store(id.number - 1, std::memory_order_relaxed);  // A lent team counts anew.
    enqueue(id, [&] { return std::move(task); });
    is_left_over = work_while_it_moves();
  }
  if (mode == Mode::detached) last_detached_.store(id.number, std::memory_order_relaxed);
  if (is_left_over) schedule();
  return id.number;
}

bool Engine::test(std::uint64_t number) {
  if (has_completed(number)) return true;
  awaited_for_.store(time_in_wait_for_any(), std::memory_order_relaxed);
  if (advance()) drive_mpi();
  return has_completed(number) || first_lost_ != 0;
}

void Engine::wait(std::uint64_t number) {
  if (has_completed(number)) return;
  const Turn turn{*this};
  work_until(number);
}

void Engine::let_go(std::uint64_t number, Departure how) noexcept {
  if (has_completed(number)) return;
  const Turn turn{*this};
  try {
    if (how == Departure::orderly) return work_until(number);
    // Its buffers may have been unwound already, so it gets no last try.
    if (queue_.empty() || has_completed(number)) return;
    fail(ErrorCode::aborted, queue_[front_].id, ": an exception on rank ", rank_, " abandoned it");
  } catch (...) {  // Later calls will find the team broken.
    if (!queue_.empty()) give_up(queue_[front_].id.number);
  }
}

bool Engine::advance() noexcept {
  const Turn turn{*this, Turn::IfBusy::pass};
  if (!turn) return true;
  if (!work_while_it_moves()) return false;
  try {
    watch_for_trouble();
  } catch (...) {
    give_up(queue_[front_].id.number);
  }
  return !queue_.empty();
}

void Engine::run(const Call& call, const Extras& extras) {
  if (extras.custom || audits_ || !goes_directly(call.signature.collective, call.signature.bytes)) {
    return run_queued(call, extras, monitor_.enter(call.signature));
  }
  const CallId id = enter_directly(call);
  const auto start = recorder_ ? Recorder::Clock::now() : Recorder::Clock::time_point{};
  Staging staging;
  UnevenDirectCall direct{channels_, monitor_, staging, rank_, ranks_, call, extras, id};
  const UnevenDirectCall::LeftOver left_over = direct.run();
  staging.finish();
  if (recorder_) recorder_->add_call(id, on_the_board, start);
  if (left_over == UnevenDirectCall::LeftOver::nothing)
    return mapped_.suits(call.signature) ? mapped_.decline(id) : void();
  Extras rest = extras;
  rest.counts_agree = true;
  if (left_over == UnevenDirectCall::LeftOver::everything) return run_queued(call, rest, id);
  const Layout input = direct.large_blocks_of(extras.input);
  const Layout output = direct.large_blocks_of(extras.output);
  if (rest.input != nullptr) rest.input = &input;
  if (rest.output != nullptr) rest.output = &output;
  rest.own = direct.if_large(extras.own);
  run_queued(call, rest, id);
}

[[gnu::noinline]] bool Engine::has_device_buffer(Call call) { return device_of(call.input) || device_of(call.output); }

void Engine::run_queued(Call call) { run_queued(call, {}, monitor_.enter(call.signature)); }

void Engine::run_queued(const Call& call, const Extras& extras, const CallId& id) {
  const Turn turn{*this};
  enqueue(id, [&] { return Task{call, id, plan_for(call, extras), extras.custom, counts_to_audit(call, extras)}; });
  work_until(id.number);
}

template <class MakeTask>
void Engine::enqueue(const CallId& id, MakeTask make_task) {
  try {
    queue_.push_back(make_task());
    last_queued_.store(id.number, std::memory_order_relaxed);
    unfinished_.store(true, std::memory_order_relaxed);
    if (queue_.size() == 1) begin_front();
  } catch (...) {
    give_up(queue_.empty() ? id.number : queue_[front_].id.number);
    monitor_.check();
  }
}

// True if calls are left.
bool Engine::work_while_it_moves() noexcept {
  try {
    while (!queue_.empty() && work()) {
      idle_looks_ = 0;
      note_progress();
    }
  } catch (...) {
    give_up(queue_[front_].id.number);
  }
  return !queue_.empty();
}

// A call that nobody waits for cannot time out, but a loop over test() must still learn that it will never finish.
void Engine::watch_for_trouble() {
  constexpr std::uint64_t looks_per_inspection = 256;
  if (++idle_looks_ % looks_per_inspection != 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (idle_looks_ == looks_per_inspection) idle_since_ = now;
  const std::chrono::nanoseconds idle = now - idle_since_;
  const std::chrono::nanoseconds awaited_for = awaited_for_.exchange({}, std::memory_order_relaxed);
  awaited_for.count() > 0 ? monitor_.inspect(awaited_, std::min(idle, awaited_for))
                          : monitor_.inspect(awaited_, idle, Monitor::Timeout::ignored);
}

void Engine::begin_front() {
  const Task& task = queue_[front_];
  monitor_.hold(task.id.number);
  if (recorder_) front_began_ = Recorder::Clock::now();
  is_auditing_ = audits_;
  is_auditing_ ? audit_.begin(task.id, task.counts.get()) : begin_moving_data();
}

void Engine::begin_moving_data() {
  Task& task = queue_[front_];
  has_posted_ = false;
  is_mapped_ = mapped_.suits(task.call.signature) && task.plan;
  if (is_mapped_) return;
  if (task.plan) return executor_.begin(task.call, task.id, *task.plan, task.custom.get());
  if (task.driver) return;
  if (may_have_gpu()) task.call = stage_whole(task.call);
  const Signature& signature = task.call.signature;
  if (!goes_directly(signature.collective, signature.bytes))
    board_executor_->begin(*steps_on_board(signature.collective, shape_, signature.bytes), task.call, task.id);
}

// A call that goes over the board, with copies in place of its device buffers.
Call Engine::stage_whole(const Call& call) {
  const Signature& signature = call.signature;
  const CollectiveTraits& traits = traits_of(signature.collective);
  const bool is_root = rank_ == signature.root;
  std::size_t input = blocks_in(traits.input, ranks_, is_root) * signature.bytes;
  std::size_t output = blocks_in(traits.output, ranks_, is_root) * signature.bytes;
  if (call.in_place) {
    input = std::max(input, output);
    if (is_root && !traits.reduces && traits.output == Extent::one) output = 0;  // it only sends
  }
  Staging& staging = executor_.staging();
  Call staged = call;
  staged.input = staging.readable(staging.admit(call.input), call.input, input);
  staged.output = staging.writable(staging.admit(call.output), call.output, output);
  return staged;
}

// True if anything moved.
bool Engine::work() {
  if (is_auditing_) [[unlikely]] {
    is_auditing_ = !audit_.advance();
    awaited_ = audit_.awaited();
    if (is_auditing_) return false;
    begin_moving_data();
  }
  const Task& task = queue_[front_];
  const Progress progress = is_mapped_    ? advance_mapped(task)
                            : task.plan   ? executor_.advance()
                            : task.driver ? task.driver->advance(executor_, task.id)
                                          : advance_on_board(task);
  if (task.plan || task.driver) awaited_ = is_mapped_ ? mapped_.awaited() : executor_.awaited();
  if (progress == Progress::finished) finish_front();
  return progress != Progress::none;
}

Progress Engine::advance_mapped(const Task& task) {
  switch (mapped_.advance(task.call, task.id, *task.plan)) {
    case MappedCall::Outcome::waiting: return Progress::none;
    case MappedCall::Outcome::moved: return Progress::some;
    case MappedCall::Outcome::finished: return Progress::finished;
    case MappedCall::Outcome::declined: break;
  }
  is_mapped_ = false;
  executor_.begin(task.call, task.id, *task.plan, task.custom.get());
  return Progress::some;
}

Progress Engine::advance_on_board(const Task& task) {
  if (!goes_directly(task.call.signature.collective, task.call.signature.bytes)) {
    const Progress progress = board_executor_->advance();
    awaited_ = board_executor_->awaited();
    if (progress == Progress::finished) executor_.staging().finish();
    return progress;
  }
  static constexpr auto by_collective = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{&Engine::advance_directly<static_cast<Collective>(Index)>...};
  }
  (std::make_index_sequence<basic_collective_count>{});
  return (this->*by_collective[index_of(task.call.signature.collective)])(task);
}

template <Collective C>
Progress Engine::advance_directly(const Task& task) {
  DirectCall<C> direct{channels_, rank_, ranks_, task.call, task.id, task.custom.get()};
  std::optional<int> awaited = has_posted_ ? std::nullopt : direct.delays_post();
  if (!awaited) {
    if (!std::exchange(has_posted_, true)) direct.post();
    awaited = direct.delays_finish();
  }
  awaited_ = awaited.value_or(any_rank);
  if (awaited) return Progress::none;
  direct.finish();
  executor_.staging().finish();
  return Progress::finished;
}

void Engine::work_until(std::uint64_t number) {
  Wait wait{monitor_};
  try {
    while (!queue_.empty() && queue_[front_].id.number <= number) {
      if (work()) {
        wait.reset();
        continue;
      }
      channels_.drop_left_overs();
      wait.pause(awaited_);
    }
  } catch (...) {
    if (recover()) throw;
    give_up(queue_[front_].id.number);
  }
  if (first_lost_ != 0 && first_lost_ <= number) monitor_.check();
}

void Engine::finish_front() {
  if (const Task& task = queue_[front_]; recorder_) [[unlikely]] {
    recorder_->add_call(task.id,
                        is_mapped_    ? "single pass"
                        : task.plan   ? task.plan->algorithm
                        : task.driver ? "counts first"
                                      : on_the_board,
                        front_began_);
  }
  queue_[front_].borrowing = {};
  last_completed_.store(queue_[front_].id.number, std::memory_order_release);  // pairs with has_completed()
  if (++front_ == queue_.size()) {
    queue_.clear();
    front_ = 0;
    monitor_.hold(0);
    unfinished_.store(false, std::memory_order_release);  // pairs with the load in run()
    return;
  }
  if (front_ > queue_.size() / 2) {
    queue_.erase(queue_.begin(), queue_.begin() + static_cast<std::ptrdiff_t>(std::exchange(front_, 0)));
  }
  begin_front();
}

bool Engine::recover() noexcept {
  const bool was_started = !queue_.empty() && queue_[front_].id.signature.action == Action::started_collective;
  if (was_started || !monitor_.may_fail_alone()) return false;
  mapped_.abandon();
  try {
    monitor_.give_up_call();
    channels_.leave_failed_call(monitor_.current());
  } catch (...) {
    monitor_.break_off_for_exception(monitor_.current().number);
    return false;
  }
  executor_.forget_call();
  if (recorder_ && !queue_.empty()) recorder_->add_failure(queue_[front_].id, front_began_);
  if (!queue_.empty()) queue_.clear();  // An empty one may be read by another thread.
  front_ = 0;
  monitor_.hold(0);
  unfinished_.store(false, std::memory_order_relaxed);
  return true;
}

// Turns the exception being handled into the team's cause, and drops the calls from `number` on.
void Engine::give_up(std::uint64_t number) noexcept {
  monitor_.break_off_for_exception(number);
  mapped_.abandon();
  if (recorder_ && !queue_.empty()) recorder_->add_failure(queue_[front_].id, front_began_);
  audit_.abandon();
  channels_.abandon();
  executor_.staging().abandon();
  queue_.clear();
  front_ = 0;
  if (first_lost_ == 0) first_lost_ = number;
}

}  // namespace mullion::detail
