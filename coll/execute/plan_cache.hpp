#pragma once

#include <array>
#include <memory>

#include "coll/call.hpp"
#include "coll/schedule/graph.hpp"
#include "coll/schedule/schedule.hpp"

namespace mullion::detail {

/// The plans of a team's recent calls.
class PlanCache {
 public:
  PlanCache(const Shape& shape, int rank, std::size_t slot_bytes)
      : shape_(shape), slot_bytes_(slot_bytes), rank_(rank) {}

  /// This rank's plan for `call` under `algorithm`, or else the default. It allocates only the first time.
  std::shared_ptr<const StepGraph> find(const Call& call, Schedule::Recipe algorithm);

 private:
  static constexpr std::size_t sets = 32;
  static constexpr std::size_t ways = 4;

  struct Key {
    Signature signature;
    Schedule::Recipe algorithm = nullptr;
    bool in_place = false;

    friend bool operator==(const Key&, const Key&) = default;
  };

  struct Entry {
    Key key;
    std::shared_ptr<const StepGraph> plan;
  };

  [[nodiscard]] StepGraph make(const Key& key) const;

  const Shape& shape_;
  std::size_t slot_bytes_;
  int rank_;
  std::array<std::array<Entry, ways>, sets> entries_;  // each set has its most recently used first
};

}  // namespace mullion::detail
