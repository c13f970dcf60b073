#include "rma/channel/slot_pool.hpp"

#include <gmock/gmock.h>

namespace mullion::detail {
namespace {

// Takes slots until none is free, and returns their numbers.
std::vector<std::size_t> slots_handed_out(SendPriority priority) {
  const PoolGeometry geometry{8, page_size() - PoolGeometry::headroom};
  const Mapping memory{geometry.bytes()};
  SlotPool pool{memory.data(), geometry, Rotation::round_robin};
  std::vector<std::size_t> numbers;
  while (const SlotPool::Slot* const slot = pool.acquire(100, priority)) {
    numbers.push_back(static_cast<std::size_t>(slot->data() - memory.data()) / page_size());
  }
  return numbers;
}

TEST(SlotPool, KeepsItsLastFourSlotsForTheOldestSend) {
  EXPECT_THAT(slots_handed_out(SendPriority::oldest), testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(slots_handed_out(SendPriority::ahead), testing::ElementsAre(0, 1, 2, 3));
}

}  // namespace
}  // namespace mullion::detail
