#pragma once

#include <vector>

#include "coll/check/single_pass.hpp"

namespace mullion::detail {

/// A single pass among ranks of which some cannot export a buffer. Such a rank exports a FIFO in its place, which has a
/// slot for each use of that buffer. A round takes one slice of every fold: the rank loads its sources' slots, the
/// folds run, and it stores its targets'.
class FifoRounds {
 public:
  static constexpr std::size_t fifo_bytes = std::size_t{16} << 20U;

  /// By area: the ranks whose buffer goes through their FIFO.
  using Hidden = std::array<SinglePass::Ranks, 2>;

  /// Between a rank's own buffer and its FIFO.
  struct Copy {
    SinglePass::Place place;
    std::size_t slot;  ///< its offset
    std::size_t bytes;
  };

  struct Round {
    SinglePass pass;  ///< in which a FIFO is its rank's scratch
    std::vector<Copy> loads;
    std::vector<Copy> stores;
  };

  /// It borrows `whole`.
  FifoRounds(const SinglePass& whole, Hidden hidden);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// With the copies of `rank`.
  [[nodiscard]] Round round(std::size_t number, int rank) const;

 private:
  [[nodiscard]] bool is_hidden(const SinglePass::Place& place) const {
    return hidden_[static_cast<std::size_t>(place.area)][at(place.rank)];
  }

  const SinglePass* whole_;
  Hidden hidden_;
  std::size_t slice_ = 0;
  std::size_t size_ = 0;
};

}  // namespace mullion::detail
