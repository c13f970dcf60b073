#include "coll/check/simulation.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <unordered_map>

#include "lib/shape.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

struct Message {
  std::vector<Value> values;
  std::vector<bool> heard_from;
  std::size_t step = 0;  // the sender's
};

struct RankState {
  std::list<std::size_t> waiting;  // steps
  std::vector<bool> done;
  std::vector<std::size_t> unread;  // messages, by step
  std::size_t slots_held = 0;
  std::size_t sends_done = 0;
  std::unordered_map<std::size_t, std::list<Message>> outgoing;  // by link
};

class Simulation {
 public:
  Simulation(const std::vector<StepGraph>& plans, std::span<const Problem> problems, Symbols& symbols)
      : plans_(plans), problems_(problems), symbols_(symbols), ranks_(plans.size()), results_(plans.size()) {
    for (std::size_t rank = 0; rank < plans.size(); ++rank) {
      const std::size_t steps = plans[rank].steps.size();
      ranks_[rank].waiting.resize(steps);
      std::iota(ranks_[rank].waiting.begin(), ranks_[rank].waiting.end(), 0);
      ranks_[rank].done.resize(steps);
      ranks_[rank].unread.resize(steps);
      if (!only_signals(problems[rank].collective)) continue;
      results_[rank].heard_from.resize(plans.size());
      results_[rank].heard_from[rank] = true;
    }
  }

  std::vector<RankResult> run() && {
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; rank < size(); ++rank) {
        moved |= ranks_[at(rank)].waiting.remove_if([&](std::size_t step) { return try_step(rank, step); }) > 0;
      }
    }
    for (int rank = 0; rank < size(); ++rank) {
      const RankState& state = ranks_[at(rank)];
      if (!state.waiting.empty()) flaw(Flaw::deadlock, rank, state.waiting.front(), "can never run");
    }
    for (int rank = 0; rank < size(); ++rank) {
      const std::vector<std::size_t>& unread = ranks_[at(rank)].unread;
      const auto step = std::ranges::find_if(unread, [](std::size_t messages) { return messages > 0; });
      if (step != unread.end()) {
        flaw(Flaw::deadlock, rank, static_cast<std::size_t>(step - unread.begin()), "sends what nobody receives");
      }
      if (const Block& moved = plans_[at(rank)].moves_to_start; moved.count > 0) {
        results_[at(rank)].written = {{{Area::output, 0}, read(rank, unread.size(), {moved}).front()}};
      }
    }
    return std::move(results_);
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(plans_.size()); }

  [[noreturn]] static void flaw(Flaw kind, int rank, std::size_t step, std::string_view what) {
    throw FlawedSchedule{kind, text("step ", step, " of rank ", rank, " ", what)};
  }

  std::list<Message>& queue(int sender, int receiver, Lane lane) {
    return ranks_[at(sender)].outgoing[Link{receiver, lane}.index()];
  }

  bool can_run(int rank, std::size_t index) {
    const StepGraph& plan = plans_[at(rank)];
    const PlannedStep& step = plan.steps[index];
    const RankState& state = ranks_[at(rank)];
    using std::ranges::all_of;
    const bool may_send = step.receivers.empty() || (plan.sending_steps[state.sends_done] == index &&
                                                     (state.slots_held < fewest_slots || plan.exposed));
    return may_send && all_of(step.after, [&](Dependency on) { return on.lag > 0 || state.done[on.step]; }) &&
           all_of(step.lenders, [&](std::size_t lender) { return state.unread[lender] == 0; }) &&
           all_of(step.receivers,
                  [&](Link link) { return queue(rank, link.peer, link.lane).size() < fewest_credits; }) &&
           all_of(step.sources, [&](const Source& s) { return !s.peer || !queue(*s.peer, rank, step.lane).empty(); });
  }

  bool try_step(int rank, std::size_t index) {
    if (!can_run(rank, index)) return false;
    const PlannedStep& step = plans_[at(rank)].steps[index];
    RankState& state = ranks_[at(rank)];
    for (const Dependency on : step.after) {
      if (on.lag == 0 && plans_[at(rank)].steps[on.step].lane > step.lane) {
        flaw(Flaw::race, rank, index, text("shares a block with step ", on.step, ", on a later lane"));
      }
    }
    if (plans_[at(rank)].exposed && (step.lane != Lane::first || step.counts.size() != 1)) {
      flaw(Flaw::malformed, rank, index, "is one-sided, and so must have one block, on the first lane");
    }

    std::vector<Value> result;
    for (const Source& source : step.sources) {
      std::vector<Value> operand = source.peer ? receive(rank, index, *source.peer) : read(rank, index, source.blocks);
      result = &source == &step.sources.front() ? std::move(operand) : combine(rank, index, result, operand);
    }
    step.framing ? reframe(rank, index, result) : write(rank, index, step.target, result);

    const std::vector<bool> news = step.counts.empty() ? results_[at(rank)].heard_from : std::vector<bool>{};
    for (const Link link : step.receivers) queue(rank, link.peer, link.lane).push_back({result, news, index});
    state.unread[index] = step.receivers.size();
    if (!step.receivers.empty()) {
      ++state.slots_held;
      ++state.sends_done;
    }
    state.done[index] = true;
    return true;
  }

  std::vector<Value> receive(int rank, std::size_t index, int peer) {
    const PlannedStep& step = plans_[at(rank)].steps[index];
    std::list<Message>& messages = queue(peer, rank, step.lane);
    Message message = std::move(messages.front());
    messages.pop_front();
    if (--ranks_[at(peer)].unread[message.step] == 0) --ranks_[at(peer)].slots_held;

    if (!std::ranges::equal(message.values, step.counts, {}, &Value::count)) {
      flaw(Flaw::malformed, rank, index, text("expects other counts than rank ", peer, " sends"));
    }
    const auto is_this_link = [&](const Invitation& to) { return to.link.index() == Link{peer, step.lane}.index(); };
    const bool sent_by_put = plans_[at(peer)].steps[message.step].by_put;
    if (sent_by_put != (step.by_put && step.receivers.empty()) ||
        (sent_by_put && std::ranges::count_if(plans_[at(rank)].invitations, is_this_link) != 1)) {
      flaw(Flaw::race, rank, index, text("and rank ", peer, " do not agree on the one message that goes by put"));
    }
    std::vector<bool>& heard = results_[at(rank)].heard_from;
    for (std::size_t i = 0; i < message.heard_from.size(); ++i) heard[i] = heard[i] || message.heard_from[i];
    return std::move(message.values);
  }

  std::vector<Value> read(int rank, std::size_t index, const Blocks& blocks) {
    check_one_form(rank, index, blocks);
    const Block input = problems_[at(rank)].input(rank, size());
    const auto& written = results_[at(rank)].written;
    std::vector<Value> values;
    for (const Block& block : blocks) {
      if (const auto found = written.find({block.area, block.offset}); found != written.end()) {
        values.push_back(found->second);
      } else if (contains(input, block)) {
        values.push_back({symbols_.contribution({rank, block.offset - input.offset, block.count}), block.count});
      } else {
        flaw(Flaw::race, rank, index, "reads a block that nothing has written yet");
      }
    }
    return values;
  }

  std::vector<Value> combine(int rank, std::size_t index, std::vector<Value> left, const std::vector<Value>& right) {
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (!traits_of(problems_[at(rank)].collective).reduces)
        flaw(Flaw::malformed, rank, index, "combines without an operator");
      if (left[i].finished || right[i].finished) {
        flaw(Flaw::race, rank, index, "combines a block that a finished result has overwritten");
      }
      left[i].symbol = symbols_.combine(left[i].symbol, right[i].symbol);
    }
    return left;
  }

  // A frame has the symbol of its block, or if that is not in it, of a block of nobody's.
  void reframe(int rank, std::size_t index, std::vector<Value> values) {
    const PlannedStep& step = plans_[at(rank)].steps[index];
    const auto& [block, sender] = *step.framing;
    const bool is_inside = step.framing->is_filled();
    const Symbols::Symbol absent = symbols_.contribution({-1, 0, block.count});
    if (!sender) {
      values = {{is_inside ? read(rank, index, {block}).front().symbol : absent, Framing::bytes}};
      write(rank, index, step.target, values);
    } else if (is_inside) {
      values.front().count = block.count;
      write(rank, index, {block}, values);
    } else if (values.front().symbol != absent) {
      flaw(Flaw::malformed, rank, index, text("expects another count than rank ", *sender, " framed"));
    }
  }

  void write(int rank, std::size_t index, const Blocks& target, std::vector<Value>& values) {
    check_one_form(rank, index, target);
    for (std::size_t i = 0; i < target.size(); ++i) {
      if (target[i].area == Area::scratch) {
        if (values[i].finished) flaw(Flaw::wrong_result, rank, index, "would have a result finished twice");
      } else if (target[i].area == Area::output && contains(problems_[at(rank)].output(rank, size()), target[i])) {
        values[i].finished = symbols_.size(values[i].symbol) > 1;
      } else {
        flaw(Flaw::wrong_result, rank, index, "writes outside the output");
      }
      results_[at(rank)].written[{target[i].area, target[i].offset}] = values[i];
    }
  }

  void check_one_form(int rank, std::size_t index, const Blocks& blocks) const {
    const auto partials = std::ranges::count(blocks, Area::scratch, &Block::area);
    if (traits_of(problems_[at(rank)].collective).reduces && partials != 0 && partials != std::ssize(blocks)) {
      flaw(Flaw::malformed, rank, index, "mixes elements and partial results in one list");
    }
  }

  const std::vector<StepGraph>& plans_;
  std::span<const Problem> problems_;
  Symbols& symbols_;
  std::vector<RankState> ranks_;
  std::vector<RankResult> results_;
};

}  // namespace

std::vector<RankResult> simulate(const std::vector<StepGraph>& plans, std::span<const Problem> problems,
                                 Symbols& symbols) {
  return Simulation{plans, problems, symbols}.run();
}

}  // namespace mullion::detail
