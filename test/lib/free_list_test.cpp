#include "lib/system/free_list.hpp"

#include <algorithm>
#include <vector>

#include "test/support/property.hpp"

namespace mullion::test {
namespace {

using detail::FreeList;

TEST(FreeList, PrefersTheSmallestGapThatFits) {
  FreeList gaps{1000};
  ASSERT_EQ(gaps.take(1000, 1), 0);
  gaps.give_back(0, 300);
  gaps.give_back(500, 100);
  EXPECT_EQ(gaps.take(100, 1), 500);
  EXPECT_EQ(gaps.take(301, 1), std::nullopt);
}

TEST(FreeList, RangesAreAlignedNeverOverlapAndAllComeBack) {
  check_property(100, Shrinking::on, [] {
    constexpr std::size_t capacity = 4096;
    FreeList gaps{capacity};
    std::vector<int> used(capacity);
    std::vector<std::pair<std::size_t, std::size_t>> live;
    for (int turn = 0; turn < 100; ++turn) {
      const auto bytes = draw<std::size_t>(1, 300);
      const std::size_t alignment = std::size_t{1} << draw(0U, 8U);
      if (const auto offset = gaps.take(bytes, alignment)) {
        RC_ASSERT(*offset % alignment == 0U);
        for (std::size_t i = 0; i < bytes; ++i) RC_ASSERT(++used.at(*offset + i) == 1);
        live.emplace_back(*offset, bytes);
      }
      if (live.empty() || draw(0, 2) == 0) continue;
      std::swap(live[draw<std::size_t>(0, live.size() - 1)], live.back());
      std::fill_n(&used[live.back().first], live.back().second, 0);
      gaps.give_back(live.back().first, live.back().second);
      live.pop_back();
    }
    for (const auto& [offset, bytes] : live) gaps.give_back(offset, bytes);
    RC_ASSERT(gaps.take(capacity, 1).has_value());
  });
}

}  // namespace
}  // namespace mullion::test
