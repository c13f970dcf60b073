#include "coll/execute/plan_cache.hpp"

#include <algorithm>

#include "coll/execute/executor.hpp"
#include "coll/selection.hpp"

namespace mullion::detail {

std::shared_ptr<const StepGraph> PlanCache::find(const Call& call, Schedule::Recipe algorithm) {
  const Key key{call.signature, algorithm, call.in_place};
  std::array<Entry, ways>& set = entries_[CallId{}.next(call.signature).digest % sets];
  auto* entry = std::ranges::find_if(set, [&](const Entry& other) { return other.key == key && other.plan; });
  if (entry == set.end()) *--entry = {key, std::make_shared<const StepGraph>(make(key))};
  std::rotate(set.begin(), entry, entry + 1);
  return set.front().plan;
}

StepGraph PlanCache::make(const Key& key) const {
  const Signature& signature = key.signature;
  const Reduction& reduction = reduction_of(signature);
  const Problem problem{signature.collective, signature.bytes / reduction.element_size, signature.root, key.in_place};
  const Schedule::Recipe algorithm =
      key.algorithm != nullptr ? key.algorithm : select_algorithm(signature.collective, shape_, signature.bytes);
  return compile(Schedule::build(algorithm, shape_, rank_, problem), slot_bytes_ / reduction.partial_size);
}

}  // namespace mullion::detail
