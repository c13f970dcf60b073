#pragma once

#include <mullion/detail/region.hpp>

#include <array>
#include <utility>

namespace mullion::detail {

/// An operation's use of some regions' memory. It is no handle: a region whose last handle goes waits for it to end.
class Borrowing {
 public:
  /// Some may be null.
  using Regions = std::array<RegionBase*, 3>;

  Borrowing() = default;
  explicit Borrowing(const Regions& regions) : regions_(regions) {
    for (RegionBase* region : regions_) {
      if (region != nullptr) ++region->borrowers;
    }
  }
  Borrowing(Borrowing&& other) noexcept : regions_(std::exchange(other.regions_, {})) {}
  Borrowing& operator=(Borrowing&& other) noexcept {
    std::swap(regions_, other.regions_);
    return *this;
  }
  ~Borrowing() {
    for (RegionBase* region : regions_) {
      if (region != nullptr) --region->borrowers;
    }
  }

 private:
  Regions regions_{};
};

}  // namespace mullion::detail
