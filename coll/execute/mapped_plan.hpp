#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "coll/check/single_pass.hpp"
#include "coll/execute/plan_cache.hpp"

namespace mullion::detail {

/// What a node's GPUs do in a call. Ranks are numbered as on the node.
struct MappedPlan {
  /// One for a call within the node. An allreduce on several nodes has two, with a plan in between.
  std::vector<SinglePass> passes;
  std::shared_ptr<const StepGraph> between_nodes{};

  [[nodiscard]] bool is_possible() const {
    return !passes.empty() && std::ranges::all_of(passes, &SinglePass::is_possible);
  }
};

/// Those of a team's recent calls. All of a node's ranks get the same passes.
class MappedPlans {
 public:
  MappedPlans(const Shape& shape, int rank, const Selector& selector, const PlanCache& plans)
      : shape_(shape), selector_(selector), plans_(plans), rank_(rank) {}

  /// For a call with equal blocks, or a reduce_scatterv. `plan` is the host's.
  const std::shared_ptr<const MappedPlan>& find(const Call& call, const StepGraph& plan, SinglePass::Ranks in_place);

 private:
  [[nodiscard]] MappedPlan in_stages(const Call& call, const Selection& selection, SinglePass::Ranks in_place) const;

  const Shape& shape_;
  const Selector& selector_;
  const PlanCache& plans_;
  int rank_;
  std::unique_ptr<CallCache<MappedPlan>> recent_;  // Most teams never need it.
};

}  // namespace mullion::detail
