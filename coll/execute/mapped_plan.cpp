#include "coll/execute/mapped_plan.hpp"

#include "coll/algorithms/allreduce/stages.hpp"
#include "coll/execute/executor.hpp"

namespace mullion::detail {

const std::shared_ptr<const MappedPlan>& MappedPlans::find(const Call& call, const StepGraph& plan,
                                                           SinglePass::Ranks in_place) {
  if (!recent_) recent_ = std::make_unique<CallCache<MappedPlan>>();
  const Problem* const uneven = plan.uneven ? &*plan.uneven : nullptr;
  const Extras key{.input = uneven != nullptr ? &uneven->input_layout : nullptr,
                   .own = in_place.to_ulong(),
                   .element_size = uneven != nullptr ? uneven->layout_unit : 0};
  return recent_->find(call, key, [&] {
    const Selection selection = selector_.select(call.signature.collective, call.signature.bytes);
    return std::make_shared<const MappedPlan>(shape_.nodes() > 1
                                                  ? in_stages(call, selection, in_place)
                                                  : MappedPlan{{{shape_, call, selection, in_place, uneven}}});
  });
}

MappedPlan MappedPlans::in_stages(const Call& call, const Selection& selection, SinglePass::Ranks in_place) const {
  const auto* const stages = algorithms::allreduce::stages_of(*selection.algorithm);
  if (stages == nullptr) return {};
  std::vector<Locality> localities;
  for (const int rank : shape_.node_ranks(rank_)) {
    Locality& locality = localities.emplace_back(shape_.locality_of(rank));
    locality.node = 0;
    locality.is_crowded = shape_.is_crowded();
  }
  const Shape node{std::move(localities)};

  Algorithm algorithm = *selection.algorithm;
  const auto with = [&](Schedule::Recipe stage) {
    algorithm.recipe = stage;
    Selection changed = selection;
    changed.algorithm = &algorithm;
    return changed;
  };
  MappedPlan made;
  made.passes.emplace_back(node, call, with(stages->combine), in_place);
  made.between_nodes = plans_.make({call.signature, call.output, call.output, true}, {}, with(stages->cross));
  made.passes.emplace_back(node, call, with(stages->share), SinglePass::Ranks{}.set());
  return made;
}

}  // namespace mullion::detail
