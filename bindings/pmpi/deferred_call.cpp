#include "bindings/pmpi/deferred_call.hpp"

namespace mullion::detail {

DeferredCall::DeferredCall(Communicators& all, CommunicatorState& communicator, Work work, Sequence sequence)
    : RequestWork(all, communicator, sequence != nullptr), work_(std::move(work)), sequence_(std::move(sequence)) {}

void DeferredCall::start() {
  CommunicatorState& sequence = sequence_ ? *sequence_ : communicator_;
  TeamState& team = all_.teams().team_at_once(sequence);
  loan_ = Teams::extend_loan(sequence);
  is_finished_ = false;
  has_begun_.store(false, std::memory_order_relaxed);
  try {
    if (work_.taken) work_.taken->start();
    sequence.promotion ? sequence.promotion->then([this](TeamState& outcome) { begin_on(outcome); }) : begin_on(team);
    if (has_begun() && engine_ == nullptr) std::rethrow_exception(failure_);
  } catch (...) {
    Monitor& monitor = all_.teams().team_after_promotion(sequence).context.monitor;
    monitor.break_off_later_calls();
    if (sequence.is_in_call) all_.teams().end_call(sequence);
    deactivate();
    throw;
  }
}

void DeferredCall::begin_on(TeamState& team) noexcept {
  static const Extras no_extras;
  engine_ = nullptr;
  try {
    Engine& engine = Engine::of(team);
    engine.allow_in_background();
    team.context.endpoint.transport().admit_background_thread();
    const Extras& extras = work_.taken ? work_.taken->extras() : no_extras;
    number_ = engine.start({.call = work_.call,
                            .plan = engine.plan_for(work_.call, extras),
                            .counts = engine.counts_to_audit(work_.call, extras)});
    engine_ = &engine;
  } catch (...) {
    team.context.monitor.break_off_later_calls();
    failure_ = std::current_exception();
  }
  has_begun_.store(true, std::memory_order_release);  // pairs with the load in has_begun()
}

// Engine::wait() holds the team's queue, so another thread could not start a call on it without waiting too.
int DeferredCall::finish(MPI_Status* /*status*/) {
  if (is_finished_) return MPI_SUCCESS;
  if (!has_begun() || all_.has_threads()) wait_for_any([this] { return test(); });
  if (engine_ == nullptr) std::rethrow_exception(failure_);
  engine_->wait(number_);
  if (work_.taken) work_.taken->finish();
  is_finished_ = true;
  return MPI_SUCCESS;
}

void DeferredCall::deactivate() noexcept {
  if (loan_ != nullptr) all_.teams().end_loan(*std::exchange(loan_, nullptr));
}

void DeferredCall::abandon() noexcept {
  if (!has_begun()) communicator_.promotion->abandon();
  if (has_begun() && engine_ != nullptr) engine_->let_go(number_, Departure::by_exception);
}

}  // namespace mullion::detail
