// The alltoallv whose receivers do not know their counts.
#include <mullion/detail/region.hpp>
#include <mullion/results.hpp>

#include "coll/api/pending.hpp"
#include "rma/team/guard.hpp"

namespace mullion::detail {
namespace {

// Finds the counts by an exchange of counts and a barrier, and then runs the ordinary call, all under one number.
class CountFinder final : public Driver {
 public:
  CountFinder(TeamState& team, const Call& call, const Extras& extras, const Destination& destination)
      : count_exchange_(Engine::of(team).count_exchange()),
        plans_(Engine::of(team).plans()),
        rank_(team.context.rank()),
        call_(call),
        sent_(*extras.input),
        element_size_(extras.element_size),
        destination_(destination),
        plan_(plans_.find({}, {})) {}

  Progress advance(Executor& executor, const CallId& id) override {
    if (stage_ == Stage::exchange) return executor.advance();
    if (stage_ == Stage::fresh) tell_receivers(id);
    count_exchange_.listen();
    if (stage_ == Stage::count_exchange) {
      if (!count_exchange_.is_delivered()) return Progress::none;
      executor.begin({}, id, *plan_, nullptr);
      stage_ = Stage::barrier;
    }
    if (const Progress progress = executor.advance(); progress != Progress::finished) return progress;
    begin_exchange(executor, id);
    return Progress::some;
  }

 private:
  enum class Stage : std::uint8_t { fresh, count_exchange, barrier, exchange };

  void tell_receivers(const CallId& id) {
    for (int peer = 0; const std::size_t count : sent_.counts()) {
      if (count > 0 && peer != rank_) count_exchange_.tell(peer, count, id);
      ++peer;
    }
    stage_ = Stage::count_exchange;
  }

  void begin_exchange(Executor& executor, const CallId& id) {
    std::vector<std::size_t> counts = count_exchange_.take_counts(id);
    counts[at(rank_)] = sent_.counts()[at(rank_)];
    const Layout received{counts};
    call_.output = static_cast<std::byte*>(destination_.make_room(received));
    plan_ = plans_.make(call_, {&sent_, &received, counts[at(rank_)], element_size_, nullptr, true});
    executor.begin(call_, id, *plan_, nullptr);
    stage_ = Stage::exchange;
  }

  CountExchange& count_exchange_;
  PlanCache& plans_;
  int rank_;
  Call call_;
  Layout sent_;
  std::size_t element_size_;
  Destination destination_;
  std::shared_ptr<const StepGraph> plan_;  // at first the barrier's
  Stage stage_ = Stage::fresh;
};

std::unique_ptr<Pending> find_counts_and_run(const Team& team, const View& input, RegionBase* region,
                                             const Layout& sent, const Destination& destination, Mode mode) {
  TeamState& state = TeamAccess::state_of(team);
  View output{nullptr, 0, input.element_size, input.type};
  Extras extras;
  Call call = admit(Collective::alltoallv, state.context, {input, output, {.input_layout = &sent}}, &extras);
  Engine& engine = Engine::of(state);
  call.signature.action = Action::unknown_counts;

  // On the board, all counts cost less than one message.
  if (mode == Mode::blocking && engine.goes_directly(Collective::alltoall, sizeof(std::size_t))) {
    std::vector<std::size_t> counts(sent.size());
    engine.run<Collective::alltoall>({{sizeof(std::size_t), 0, Action::unknown_counts, Collective::alltoall},
                                      std::as_bytes(sent.counts()).data(),
                                      std::as_writable_bytes(std::span{counts}).data()});
    const Layout received{counts};
    output.data = destination.make_room(received);
    output.count = received.total();
    run_collective<Collective::alltoallv>(team, {input, output, {.input_layout = &sent, .output_layout = &received}});
    return nullptr;
  }

  const std::uint64_t number =
      engine.start({.call = call,
                    .borrowing = Borrowing{{region}},
                    .driver = std::make_unique<CountFinder>(state, call, extras, destination)});
  if (mode == Mode::blocking) engine.wait(number);
  return pending_unless_complete(state, number, std::pair{TeamAccess::handle_of(team), handle_to(region)});
}

}  // namespace

std::unique_ptr<Pending> alltoallv_into(const Team& team, const View& input, RegionBase* region, const Layout& sent,
                                        const Destination& destination, Mode mode) {
  return guarded(team, [&] { return find_counts_and_run(team, input, region, sent, destination, mode); });
}

}  // namespace mullion::detail
