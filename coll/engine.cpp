#include "coll/engine.hpp"

#include <thread>
#include <utility>

#include "coll/selection.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {

// The right to touch the queue. Not a mutex, since a thread that holds it may come back for it from inside a wait.
class Engine::Turn {
 public:
  enum class Patience : std::uint8_t { wait, pass };

  explicit Turn(Engine& engine, Patience patience = Patience::wait) : busy_(engine.busy_) {
    while (busy_.exchange(true, std::memory_order_acquire)) {  // pairs with the store in the destructor
      if (patience == Patience::pass) return;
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
    : monitor_(team.roster.monitor),
      channels_(team.channels),
      rank_(team.roster.rank()),
      ranks_(team.roster.size()),
      plans_(team.roster.shape, team.roster.rank(), team.channels.pool().slot_bytes()),
      executor_(team.channels, team.roster.size()) {
  for (std::size_t i = 0; team.channels.board() != nullptr && i < direct_limits_.size(); ++i) {
    direct_limits_[i] = direct_limit(static_cast<Collective>(i), team.roster.shape);
  }
}

Engine& Engine::make(TeamState& team) {
  team.collectives = std::make_unique<Engine>(team);
  return static_cast<Engine&>(*team.collectives);
}

Engine::~Engine() { registry().withdraw(*this); }

std::uint64_t Engine::start(const Call& call, Schedule::Recipe algorithm) {
  const CallId id = monitor_.enter(call.signature);
  {
    const Turn turn{*this};
    enqueue(call, id, algorithm);
  }
  if (advance()) registry().add_pending(*this);
  return id.number;
}

void Engine::wait(std::uint64_t number) {
  const Turn turn{*this};
  work_until(number);
}

bool Engine::advance() noexcept {
  const Turn turn{*this, Turn::Patience::pass};
  if (!turn) return true;
  try {
    while (!queue_.empty() && work()) {
    }
  } catch (...) {
    give_up(queue_[front_].id.number);
  }
  return !queue_.empty();
}

void Engine::run_queued(Call call) {
  const CallId id = monitor_.enter(call.signature);
  const Turn turn{*this};
  enqueue(call, id, nullptr);
  work_until(id.number);
}

void Engine::enqueue(const Call& call, const CallId& id, Schedule::Recipe algorithm) {
  try {
    queue_.push_back({call, id, plans_.find(call, algorithm)});
    last_queued_ = id.number;
    unfinished_.store(true, std::memory_order_relaxed);
    if (queue_.size() == 1) executor_.begin(queue_.front());
  } catch (...) {
    give_up(queue_.empty() ? id.number : queue_[front_].id.number);
    monitor_.check();
  }
}

// True if anything moved.
bool Engine::work() {
  const Progress progress = executor_.advance();
  if (progress == Progress::finished) finish_front();
  return progress != Progress::none;
}

void Engine::work_until(std::uint64_t number) {
  Wait wait{monitor_};
  try {
    while (!queue_.empty() && queue_[front_].id.number <= number) {
      work() ? wait.reset() : wait.pause(executor_.awaited());
    }
  } catch (...) {
    give_up(queue_[front_].id.number);
  }
  if (first_lost_ != 0 && first_lost_ <= number) monitor_.check();
}

void Engine::finish_front() {
  if (++front_ == queue_.size()) {
    queue_.clear();
    front_ = 0;
    unfinished_.store(false, std::memory_order_release);  // pairs with the load in run()
    return;
  }
  if (front_ > queue_.size() / 2) {
    queue_.erase(queue_.begin(), queue_.begin() + static_cast<std::ptrdiff_t>(std::exchange(front_, 0)));
  }
  executor_.begin(queue_[front_]);
}

// Turns the exception being handled into the team's cause, and drops the calls from `number` on.
void Engine::give_up(std::uint64_t number) noexcept {
  monitor_.break_off_for_exception(number);
  channels_.abandon();
  queue_.clear();
  front_ = 0;
  if (first_lost_ == 0) first_lost_ = number;
}

}  // namespace mullion::detail
