#pragma once

#include <memory>

#include "coll/call.hpp"
#include "coll/execute/call_cache.hpp"
#include "coll/schedule/graph.hpp"
#include "coll/select/selector.hpp"

namespace mullion::detail {

/// What a call asks of the algorithm that was selected for it.
Problem problem_of(const Call& call, const Extras& extras, const Selection& selection);

/// The plans of a team's recent calls.
class PlanCache {
 public:
  PlanCache(const Shape& shape, int rank, std::size_t slot_bytes, const Selector& selector)
      : shape_(shape), selector_(selector), slot_bytes_(slot_bytes), rank_(rank) {}

  /// This rank's plan for `call`. It allocates only the first time.
  const std::shared_ptr<const StepGraph>& find(const Call& call, const Extras& extras);

  /// The same made afresh, on any thread.
  [[nodiscard]] std::shared_ptr<const StepGraph> make(const Call& call, const Extras& extras) const {
    const Signature& signature = call.signature;
    return make(call, extras, selector_.select(signature.collective, signature.bytes, order_for(signature.op)));
  }

  /// The same under the given algorithm.
  [[nodiscard]] std::shared_ptr<const StepGraph> make(const Call& call, const Extras& extras,
                                                      const Selection& selection) const;

 private:
  const Shape& shape_;
  const Selector& selector_;
  std::size_t slot_bytes_;
  int rank_;
  CallCache<StepGraph> recent_;
};

}  // namespace mullion::detail
