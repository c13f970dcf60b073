#include "coll/execute/plan_cache.hpp"

#include <algorithm>

#include "coll/execute/executor.hpp"

namespace mullion::detail {
namespace {

// It needs no slot, and each costs three round trips.
constexpr std::size_t longest_one_sided_copy = std::size_t{1} << 20U;

Layout copy_of(const Layout* layout) { return layout != nullptr ? *layout : Layout{}; }

}  // namespace

// The signature says which layouts a call has.
const std::shared_ptr<const StepGraph>& PlanCache::find(const Call& call, const Extras& extras) {
  const auto total = [](const Layout* layout) { return layout != nullptr ? layout->total() : 0; };
  const std::uint64_t salt = extras.own + 3 * total(extras.input) + 5 * total(extras.output);
  std::array<Entry, ways>& set = entries_[CallId{0, salt, {}}.next(call.signature).digest % sets];
  auto* entry = std::ranges::find_if(set, [&](const Entry& other) {
    return other.signature == call.signature && other.in_place == call.in_place && other.plan &&
           other.own == extras.own && other.element_size == extras.element_size &&
           (extras.input == nullptr || *extras.input == other.input) &&
           (extras.output == nullptr || *extras.output == other.output);
  });
  if (entry == set.end()) {
    entry = std::ranges::min_element(set, {}, &Entry::last_use);
    *entry = {call.signature,        call.in_place,         0, make(call, extras), extras.own, extras.element_size,
              copy_of(extras.input), copy_of(extras.output)};
  }
  entry->last_use = ++uses_;
  return entry->plan;
}

std::shared_ptr<const StepGraph> PlanCache::make(const Call& call, const Extras& extras,
                                                 const Selection& selection) const {
  const Signature& signature = call.signature;
  const CollectiveTraits& traits = traits_of(signature.collective);
  const Reduction& reduction = reduction_of(signature, extras.custom.get());
  const std::size_t unit = extras.element_size / reduction.element_size;
  const Problem problem{signature.collective,
                        traits.counts == Counts::equal ? signature.bytes / reduction.element_size : extras.own * unit,
                        traits.rooted ? signature.root : 0,
                        call.in_place,
                        selection.radix,
                        copy_of(extras.input),
                        copy_of(extras.output),
                        unit,
                        traits.reduces && signature.op == Op::Kind::scaled_sum,
                        selection.access};
  const bool is_one_sided = selection.algorithm->sides == Sides::one;
  const std::size_t longest = is_one_sided && !traits.reduces ? longest_one_sided_copy : slot_bytes_;
  StepGraph plan = compile(Schedule::build(selection.algorithm->recipe, shape_, rank_, problem),
                           std::max<std::size_t>(std::min(longest, selection.slice_bytes) / reduction.partial_size, 1));
  if (is_one_sided) {
    const auto reach = [&](Block whole) { return (whole.offset + whole.count) * reduction.element_size; };
    plan.exposed = {reach(problem.input(rank_, shape_.size())), reach(problem.output(rank_, shape_.size()))};
  }
  if (call.in_place && signature.collective == Collective::reduce_scatterv)
    plan.moves_to_start = problem.output(rank_, shape_.size());
  return std::make_shared<const StepGraph>(std::move(plan));
}

}  // namespace mullion::detail
