#include "coll/execute/plan_cache.hpp"

#include <algorithm>

#include "coll/execute/executor.hpp"

namespace mullion::detail {
namespace {

// It needs no slot, and each costs three round trips.
constexpr std::size_t longest_one_sided_copy = std::size_t{1} << 20U;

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
  StepGraph plan = compile(Schedule::build(selection.algorithm->recipe, shape_, rank_, problem),
                           std::max<std::size_t>(std::min(longest, selection.slice_bytes) / reduction.partial_size, 1));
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
