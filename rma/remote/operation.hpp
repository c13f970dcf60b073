#pragma once

#include <mullion/detail/region.hpp>

#include <array>
#include <atomic>

#include "rma/memory/location.hpp"

namespace mullion::detail {

/// A one-sided operation on one rank that goes through MPI, in stages. Each stage is complete before the next begins.
class Operation {
 public:
  /// The regions whose memory an operation uses, here or at the target. Some may be null.
  using Regions = std::array<RegionBase*, 3>;

  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  /// Makes the next stage's MPI calls, and says where they went. Null once the operation is complete.
  virtual const Location* next_stage() = 0;

  /// Has these regions wait for finish() before they go.
  void borrow(const Regions& regions) {
    borrowed_ = regions;
    for (RegionBase* region : borrowed_) {
      if (region != nullptr) ++region->borrowers;
    }
  }

  void finish() {
    if (is_finished()) return;
    for (RegionBase* region : borrowed_) {
      if (region != nullptr) --region->borrowers;
    }
    finished_.store(true, std::memory_order_release);  // pairs with is_finished()
  }

  [[nodiscard]] bool is_finished() const { return finished_.load(std::memory_order_acquire); }

 private:
  Regions borrowed_{};
  std::atomic<bool> finished_{false};
};

}  // namespace mullion::detail
