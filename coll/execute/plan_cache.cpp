#include "coll/execute/plan_cache.hpp"

#include <algorithm>

#include "coll/execute/executor.hpp"

namespace mullion::detail {
namespace {

// It needs no slot, and each costs three round trips.
constexpr std::size_t longest_one_sided_copy = std::size_t{1} << 20U;

// Beyond this an alltoallv's cost must follow its blocks, and not its ranks.
constexpr int most_ranks_to_signal_all = 32;

// A plan moves no empty block, and so could not notice that the other end has another count. These signals stand in for
// them, in the algorithms that send each block straight to its rank.
bool signals_empty_blocks(const Extras& extras, const Algorithm& algorithm, int ranks) {
  return traits_of(algorithm.collective).counts == Counts::known_to_each_pair && !extras.counts_agree &&
         algorithm.number == 0 && (algorithm.collective != Collective::alltoallv || ranks <= most_ranks_to_signal_all);
}

// Returns the invitations that a sender with something to put would wait for.
std::vector<Invitation> add_signals(std::vector<Step>& steps, const PairCounts& counts) {
  Step sending;
  Step receiving;
  std::vector<Invitation> invitations;
  for (const BlockEnd& block : counts.sent) {
    if (block.bytes == 0) sending.receivers.push_back(block.rank);
  }
  for (const BlockEnd& block : counts.expected) {
    if (block.bytes > 0) continue;
    receiving.sources.push_back({block.rank, {}});
    invitations.push_back({{block.rank}, std::nullopt});
  }
  if (!sending.receivers.empty()) steps.insert(steps.begin(), std::move(sending));
  if (!receiving.sources.empty()) steps.push_back(std::move(receiving));
  return invitations;
}

}  // namespace

Problem problem_of(const Call& call, const Extras& extras, const Selection& selection) {
  const Signature& signature = call.signature;
  const CollectiveTraits& traits = traits_of(signature.collective);
  const std::size_t element_size = reduction_of(signature, extras.custom.get()).element_size;
  const std::size_t unit = extras.element_size / element_size;
  return {signature.collective,
          traits.counts == Counts::equal ? signature.bytes / element_size : extras.own * unit,
          traits.rooted ? signature.root : 0,
          call.in_place,
          selection.radix,
          copy_of(extras.input),
          copy_of(extras.output),
          unit,
          traits.reduces && signature.op == Op::Kind::scaled_sum,
          selection.access};
}

const std::shared_ptr<const StepGraph>& PlanCache::find(const Call& call, const Extras& extras) {
  return recent_.find(call, extras, [&] { return make(call, extras); });
}

std::shared_ptr<const StepGraph> PlanCache::make(const Call& call, const Extras& extras,
                                                 const Selection& selection) const {
  const Signature& signature = call.signature;
  const CollectiveTraits& traits = traits_of(signature.collective);
  const Reduction& reduction = reduction_of(signature, extras.custom.get());
  const Problem problem = problem_of(call, extras, selection);
  const bool is_one_sided = selection.algorithm->sides == Sides::one;
  const std::size_t longest = is_one_sided && !traits.reduces ? longest_one_sided_copy : slot_bytes_;
  std::vector<Step> steps = Schedule::build(selection.algorithm->recipe, shape_, rank_, problem);
  std::vector<Invitation> invitations;
  if (signals_empty_blocks(extras, *selection.algorithm, shape_.size())) {
    invitations = add_signals(steps, pair_counts_of(call, extras, rank_, shape_.size()));
  }
  StepGraph plan = compile(std::move(steps),
                           std::max<std::size_t>(std::min(longest, selection.slice_bytes) / reduction.partial_size, 1));
  plan.invitations.insert(plan.invitations.end(), invitations.begin(), invitations.end());
  plan.algorithm = selection.algorithm->name;
  if (is_one_sided) {
    const auto reach = [&](Block whole) { return (whole.offset + whole.count) * reduction.element_size; };
    plan.exposed = {reach(problem.input(rank_, shape_.size())), reach(problem.output(rank_, shape_.size()))};
  }
  if (call.in_place && signature.collective == Collective::reduce_scatterv)
    plan.moves_to_start = problem.output(rank_, shape_.size());
  return std::make_shared<const StepGraph>(std::move(plan));
}

}  // namespace mullion::detail
