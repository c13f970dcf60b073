#include "test/support/support.hpp"

namespace mullion::test {
namespace {

TEST(Sections, KnowTheirSizeAndReach) {
  const Section face = Section::box({4, 5, 6}, {1, 0, 5}, {3, 5, 1});
  EXPECT_EQ(face.offset(), 35U);
  EXPECT_EQ(face.size(), 15U);
  EXPECT_EQ(face.reach(), 2 * 30 + 4 * 6 + 1U);
  EXPECT_EQ(Section(3, {{4, 1}, {2, 4}}).reach(), 8U) << "a transposition";
  EXPECT_EQ(Section(3, {{0, 1}, {2, 4}}).reach(), 0U);
  EXPECT_EQ(Section(3, {}).size(), 1U);
}

TEST(Sections, ABoxTakesAnyListsOfIntegers) {
  const std::array extents{4, 5, 6};
  const std::array<std::size_t, 3> start{1, 0, 5};
  for (const Section& face : {Section::box(extents, start, std::array{3, 5, 1}),
                              Section::box(std::vector<long>{4, 5, 6}, {1, 0, 5}, {3, 5, 1})}) {
    EXPECT_EQ(face.offset(), 35U);
    EXPECT_EQ(face.size(), 15U);
  }
}

TEST(Sections, RefuseWhatTheyCannotDescribe) {
  constexpr ErrorCode range = ErrorCode::out_of_range;
  expect_error(range, "the offset is -1", [] { Section(-1, {}); });
  expect_error(range, "a stride is -2", [] { Section(0, {{2, -2}}); });
  expect_error(range, "more than an address space", [] { Section(0, {{1LL << 40, 1LL << 40}}); });
  expect_error(range, "5 dimensions are more than 4", [] { Section(0, {{}, {}, {}, {}, {}}); });
  expect_error(range, "2 elements from 4 on .* the 5 of dimension 1", [] {
    return Section::box({9, 5}, {0, 4}, {1, 2});
  });
  expect_error(ErrorCode::invalid_argument, "steps of 0 elements overlap", [] { Section(0, {{2, 0}}); });
  expect_error(ErrorCode::invalid_argument, "steps of 3 .* each covers 4", [] { Section(0, {{2, 3}, {4, 1}}); });
  expect_error(ErrorCode::invalid_argument, "2 extents, but 1 starts", [] {
    return Section::box({9, 5}, {0}, {1, 2});
  });
}

}  // namespace
}  // namespace mullion::test
