#pragma once

#include <array>
#include <memory>

#include "coll/call.hpp"
#include "coll/schedule/graph.hpp"
#include "coll/select/selector.hpp"

namespace mullion::detail {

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
  static constexpr std::size_t sets = 32;
  static constexpr std::size_t ways = 4;

  struct Entry {
    Signature signature;
    bool in_place = false;
    std::uint64_t last_use = 0;
    std::shared_ptr<const StepGraph> plan;
    std::size_t own = 0;
    std::size_t element_size = 0;
    Layout input;
    Layout output;
  };

  const Shape& shape_;
  const Selector& selector_;
  std::size_t slot_bytes_;
  int rank_;
  std::uint64_t uses_ = 0;
  std::array<std::array<Entry, ways>, sets> entries_;
};

}  // namespace mullion::detail
