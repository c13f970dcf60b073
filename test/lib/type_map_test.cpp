#include "lib/type_map.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

namespace mullion::detail {
namespace {

// A map, and the offset of each of its bytes.
struct ListedMap {
  TypeMap map;
  std::vector<std::ptrdiff_t> offsets;

  [[nodiscard]] std::vector<std::ptrdiff_t> of_elements(std::ptrdiff_t origin, std::ptrdiff_t count) const {
    std::vector<std::ptrdiff_t> all;
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      for (const std::ptrdiff_t offset : offsets) all.push_back(origin + i * map.extent() + offset);
    }
    return all;
  }
};

class TypeMaps : public testing::Test {
 protected:
  static constexpr std::ptrdiff_t middle = 4000;

  std::ptrdiff_t between(std::ptrdiff_t low, std::ptrdiff_t high) {
    return std::uniform_int_distribution{low, high}(random_);
  }
  std::size_t up_to(std::size_t most) { return std::uniform_int_distribution{std::size_t{0}, most}(random_); }

  ListedMap random_map(std::ptrdiff_t depth) {
    ListedMap made;
    if (depth == 0) {
      made.map = TypeMap{1 + up_to(16)};
      for (std::ptrdiff_t i = 0; i < made.map.extent(); ++i) made.offsets.push_back(i);
      return made;
    }
    TypeMap::Builder builder{3};
    ListedMap part = random_map(depth - 1);
    for (std::ptrdiff_t blocks = between(1, 3); blocks > 0; --blocks) {
      if (between(0, 1) == 0) part = random_map(between(0, depth - 1));
      const bool adjoins = !made.offsets.empty() && between(0, 2) == 0;
      const std::ptrdiff_t offset = adjoins ? made.offsets.back() + 1 : between(-40, 40);
      const std::ptrdiff_t count = between(0, 3);
      builder.add(offset, static_cast<std::size_t>(count), part.map);
      std::ranges::copy(part.of_elements(offset, count), std::back_inserter(made.offsets));
    }
    const bool is_tight = made.offsets.size() <= 60 && between(0, 3) == 0;
    made.map = std::move(builder).finish(is_tight ? std::ssize(made.offsets) : between(-60, 60));
    return made;
  }

  std::vector<std::byte> random_bytes(std::size_t count) {
    std::vector<std::byte> bytes(count);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random_()); });
    return bytes;
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(TypeMaps, PackAndUnpackAnyRangeAndTouchNothingElse) {
  std::vector<std::byte> memory = random_bytes(2 * middle);
  for (int turn = 0; turn < 5000; ++turn) {
    const ListedMap listed = random_map(turn % 4);
    const std::vector<std::ptrdiff_t> offsets = listed.of_elements(middle, 4);
    const std::size_t position = up_to(offsets.size());
    std::vector<std::byte> packed = random_bytes(up_to(offsets.size() - position));
    const auto index_of = [&](std::size_t i) { return static_cast<std::size_t>(offsets[position + i]); };

    std::vector<std::byte> expected = memory;
    for (std::size_t i = 0; i < packed.size(); ++i) expected.at(index_of(i)) = packed[i];
    listed.map.unpack(&memory[middle], position, packed);
    ASSERT_TRUE(memory == expected) << "turn " << turn;

    std::ranges::fill(packed, std::byte{});
    listed.map.pack(&memory[middle], position, packed);
    for (std::size_t i = 0; i < packed.size(); ++i) ASSERT_EQ(packed[i], memory[index_of(i)]) << "turn " << turn;
  }
}

TEST_F(TypeMaps, NeverMissAnOverlap) {
  const std::vector<std::byte> memory(2 * middle);
  for (int turn = 0; turn < 5000; ++turn) {
    const ListedMap a = random_map(turn % 3);
    ListedMap b = random_map(turn % 2 + 1);
    if (turn % 5 < 2) b.map = b.map.with_extent(a.map.extent());
    const std::vector<std::ptrdiff_t> offsets = a.of_elements(0, 3);
    const std::set<std::ptrdiff_t> in_a(offsets.begin(), offsets.end());
    const bool is_shared =
        std::ranges::any_of(b.of_elements(9, 2), [&](std::ptrdiff_t at) { return in_a.contains(at); });
    const bool may_overlap = TypeMap::may_overlap({&a.map, &memory[middle], 3}, {&b.map, &memory[middle + 9], 2});
    ASSERT_TRUE(may_overlap || !is_shared) << "turn " << turn;
  }
}

TEST_F(TypeMaps, TellHugeColumnsApart) {
  constexpr std::size_t rows = std::size_t{1} << 40U;
  const TypeMap column = TypeMap{8}.with_extent(24).repeated(rows, 0, 8);
  const auto columns = [&](std::ptrdiff_t first, std::size_t count) {
    return TypeMap::Elements{&column, displaced(this, 8 * first), count};
  };
  EXPECT_FALSE(TypeMap::may_overlap(columns(0, 1), columns(1, 2)));
  EXPECT_TRUE(TypeMap::may_overlap(columns(0, 1), columns(2, 2)));  // Column 3 is column 0, a row further down.
}

TEST_F(TypeMaps, AreDenseOnlyIfTheirBytesAreInOrder) {
  const auto halves_at = [](std::ptrdiff_t first, std::ptrdiff_t second) {
    TypeMap::Builder builder{2};
    builder.add(first, 1, TypeMap{4});
    builder.add(second, 2, TypeMap{2});
    return std::move(builder).finish(8);
  };
  EXPECT_TRUE(halves_at(0, 4).is_dense());
  EXPECT_FALSE(halves_at(4, 0).is_dense());
  EXPECT_FALSE(halves_at(4, 8).is_dense());
}

}  // namespace
}  // namespace mullion::detail
