#include "coll/check/checker.hpp"

#include <algorithm>
#include <limits>

#include "coll/check/simulation.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

// Compares what the simulation left in the outputs with what the collective is defined to give.
class Judge {
 public:
  Judge(const Algorithm& algorithm, const Problem& problem, int ranks, Symbols& symbols)
      : algorithm_(algorithm), problem_(problem), ranks_(ranks), symbols_(symbols) {}

  void examine(int rank, const Outcome& outcome) {
    const auto unheard = std::ranges::find(outcome.heard_from, false);
    if (unheard != outcome.heard_from.end()) {
      throw FlawedSchedule{Flaw::wrong_result, text("rank ", rank, " may leave the barrier before rank ",
                                                    unheard - outcome.heard_from.begin(), " enters it")};
    }

    const Block output = problem_.output(rank, ranks_);
    std::size_t position = 0;
    for (const auto& [start, value] : outcome.written) {
      if (start.first != Area::output) continue;
      examine_untouched(rank, position, start.second - output.offset);
      examine_block(rank, start.second - output.offset, value);
      position = start.second - output.offset + value.count;
    }
    examine_untouched(rank, position, output.count);
  }

 private:
  [[noreturn]] static void wrong(int rank, std::size_t position, std::string_view what) {
    throw FlawedSchedule{Flaw::wrong_result, text("the output of rank ", rank, " at ", position, " ", what)};
  }

  // In place, some of the output may be right as it is.
  void examine_untouched(int rank, std::size_t begin, std::size_t end) {
    if (begin == end) return;
    const Block input = problem_.input(rank, ranks_);
    const Block output = problem_.output(rank, ranks_);
    const Block gap{output.area, output.offset + begin, end - begin};
    if (!contains(input, gap)) wrong(rank, begin, "is never written");
    examine_block(rank, begin, {symbols_.contribution({rank, gap.offset - input.offset, gap.count}), gap.count});
  }

  void examine_block(int rank, std::size_t position, const Value& value) {
    if (position % problem_.count + value.count > problem_.count) wrong(rank, position, "spans two ranks' blocks");
    if (problem_.collective == Collective::allreduce) {
      const auto [first, is_first] = agreed_.try_emplace(position, value.symbol);
      if (!is_first && first->second == value.symbol) return;
      if (!is_first && symbols_.size(value.symbol) == at(ranks_)) wrong(rank, position, "differs from rank 0's");
    }
    const std::vector<Contribution> wanted = expected(rank, position, value.count);
    if (symbols_.size(value.symbol) != wanted.size()) {
      wrong(rank, position, text("has ", symbols_.size(value.symbol), " contributions instead of ", wanted.size()));
    }
    std::vector<Contribution> found = symbols_.contributions(value.symbol);
    if (algorithm_.order == Order::by_rank && !std::ranges::is_sorted(found)) wrong(rank, position, "is out of order");
    std::ranges::sort(found);
    if (found != wanted) wrong(rank, position, "has the wrong contributions");
  }

  [[nodiscard]] std::vector<Contribution> expected(int rank, std::size_t position, std::size_t count) const {
    const CollectiveTraits& traits = traits_of(problem_.collective);
    const bool picks_own_block = traits.input == Extent::all || traits.input == Extent::all_at_root;
    const std::size_t offset = position % problem_.count + (picks_own_block ? at(rank) * problem_.count : 0);
    if (!traits.reduces) {
      const bool from_root = traits.input == Extent::one_at_root || traits.input == Extent::all_at_root;
      return {{from_root ? problem_.root : static_cast<int>(position / problem_.count), offset, count}};
    }
    std::vector<Contribution> all;
    all.reserve(at(ranks_));
    for (int source = 0; source < ranks_; ++source) all.push_back({source, offset, count});
    return all;
  }

  const Algorithm& algorithm_;
  const Problem& problem_;
  int ranks_;
  Symbols& symbols_;
  std::map<std::size_t, Symbols::Symbol> agreed_;  // by position
};

// Returns whether any step has a list of blocks.
bool prove(const Algorithm& algorithm, const Shape& shape, const Problem& problem, std::size_t slice) {
  std::vector<StepGraph> plans;
  bool has_lists = false;
  for (int rank = 0; rank < shape.size(); ++rank) {
    plans.push_back(compile(Schedule::build(algorithm.recipe, shape, rank, problem), slice));
    has_lists |=
        std::ranges::any_of(plans.back().steps, [](const PlannedStep& step) { return step.counts.size() > 1; });
  }
  Symbols symbols;
  const std::vector<Outcome> outcomes = simulate(plans, problem, symbols);
  Judge judge{algorithm, problem, shape.size(), symbols};
  for (int rank = 0; rank < shape.size(); ++rank) judge.examine(rank, outcomes[at(rank)]);
  return has_lists;
}

}  // namespace

std::optional<FlawedSchedule> find_flaw(const Algorithm& algorithm, const Shape& shape, const Problem& problem) {
  try {
    // Lists of blocks travel whole where slots are large, and one block at a time where they are small.
    if (prove(algorithm, shape, problem, std::numeric_limits<std::size_t>::max() / 2))
      prove(algorithm, shape, problem, 1);
    return std::nullopt;
  } catch (const FlawedSchedule& flaw) {
    return flaw;
  }
}

}  // namespace mullion::detail
