#pragma once

#include <memory>

#include "coll/execute/executor.hpp"
#include "rma/memory/borrowing.hpp"

namespace mullion::detail {

/// Runs a call whose plan depends on what it learns on the way.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// Does what can be done without waiting. The executor is its own until it has finished.
  virtual Progress advance(Executor& executor, const CallId& id) = 0;
};

/// A call in a team's queue. With neither a plan nor a driver it goes over the board.
struct Task {
  Call call;
  CallId id{};
  std::shared_ptr<const StepGraph> plan{};
  std::shared_ptr<const CustomReduction> custom{};
  std::shared_ptr<const PairCounts> counts{};  ///< null unless they are to be audited
  Borrowing borrowing{};
  std::unique_ptr<Driver> driver{};
};

}  // namespace mullion::detail
