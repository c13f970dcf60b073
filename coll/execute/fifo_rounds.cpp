#include "coll/execute/fifo_rounds.hpp"

#include <algorithm>

namespace mullion::detail {

FifoRounds::FifoRounds(const SinglePass& whole, Hidden hidden) : whole_(&whole), hidden_(hidden) {
  constexpr std::size_t slot_alignment = 256;
  std::array<std::size_t, SinglePass::most_ranks> slots{};
  std::size_t longest = 0;
  for (const SinglePass::Fold& fold : whole.folds()) {
    longest = std::max(longest, fold.bytes);
    for (const SinglePass::Place& place : fold.operands) slots[at(place.rank)] += is_hidden(place) ? 1 : 0;
  }
  slice_ = fifo_bytes / std::max<std::size_t>(std::ranges::max(slots), 1) / slot_alignment * slot_alignment;
  size_ = (longest + slice_ - 1) / slice_;
}

FifoRounds::Round FifoRounds::round(std::size_t number, int rank) const {
  const std::size_t start = number * slice_;
  std::array<std::size_t, SinglePass::most_ranks> slots{};
  std::vector<SinglePass::Fold> folds;
  std::vector<Copy> loads;
  std::vector<Copy> stores;
  for (const SinglePass::Fold& whole : whole_->folds()) {
    if (whole.bytes <= start) continue;
    SinglePass::Fold& fold = folds.emplace_back(whole);
    fold.bytes = std::min(slice_, whole.bytes - start);
    for (std::size_t i = 0; i < fold.operands.size(); ++i) {
      SinglePass::Place& place = fold.operands[i];
      place.offset += start;
      if (!is_hidden(place)) continue;
      const std::size_t slot = slots[at(place.rank)]++ * slice_;
      if (place.rank == rank) (i < fold.sources ? loads : stores).push_back({place, slot, fold.bytes});
      place = {place.rank, Area::scratch, slot};
    }
  }
  return {SinglePass{std::move(folds)}, std::move(loads), std::move(stores)};
}

}  // namespace mullion::detail
