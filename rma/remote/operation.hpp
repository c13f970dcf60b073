#pragma once

#include <atomic>

#include "rma/memory/borrowing.hpp"
#include "rma/memory/location.hpp"

namespace mullion::detail {

/// A one-sided operation on one rank that goes through MPI, in stages. Each stage is complete before the next begins.
class Operation {
 public:
  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  /// Makes the next stage's MPI calls, and says where they went. Null once the operation is complete.
  virtual const Location* next_stage() = 0;

  /// Has these regions wait for finish() before they go.
  void borrow(const Borrowing::Regions& regions) { borrowing_ = Borrowing{regions}; }

  void finish() {
    borrowing_ = {};
    finished_.store(true, std::memory_order_release);  // pairs with is_finished()
  }

  [[nodiscard]] bool is_finished() const { return finished_.load(std::memory_order_acquire); }

 private:
  Borrowing borrowing_;
  std::atomic<bool> finished_{false};
};

}  // namespace mullion::detail
