// Queries, and the symmetric heap.
#include <cstdint>
#include <cstring>
#include <numeric>

#include "test/shmem/support.hpp"

namespace mullion::test {
namespace {

int initialized = 7;
constexpr std::array<long, 3> constants{4, 5, 6};

TEST_F(Shmem, TellsItsVersionNameAndPes) {
  int major = 0;
  int minor = 0;
  std::array<char, SHMEM_MAX_NAME_LEN> name{};
  shmem_info_get_version(&major, &minor);
  shmem_info_get_name(name.data());
  EXPECT_EQ(major, 1);
  EXPECT_EQ(minor, 5);
  EXPECT_STREQ(name.data(), SHMEM_VENDOR_STRING);
  EXPECT_EQ(_my_pe(), me);
  EXPECT_EQ(_num_pes(), pes);
  EXPECT_EQ(shmem_pe_accessible(pes - 1), 1);
  EXPECT_EQ(shmem_pe_accessible(pes), 0);
  EXPECT_EQ(shmem_pe_accessible(-1), 0);
}

TEST_F(Shmem, OnlyTheHeapAndStaticDataAreAccessible) {
  static long zeroed;
  const int on_stack = 0;
  const std::vector<int> on_private_heap(1);
  void* const block = shmem_malloc(1);
  for (const void* address : std::array<const void*, 4>{block, &initialized, &zeroed, constants.data()}) {
    EXPECT_EQ(shmem_addr_accessible(address, right), 1);
    EXPECT_EQ(shmem_addr_accessible(address, pes), 0);
    EXPECT_EQ(shmem_ptr(address, me), address);
  }
  for (const void* address : {&on_stack, on_private_heap.data(), static_cast<const int*>(nullptr)}) {
    EXPECT_EQ(shmem_addr_accessible(address, right), 0);
    EXPECT_EQ(shmem_ptr(address, me), nullptr);
  }
  EXPECT_EQ(shmem_int_g(&initialized, right), 7);
  EXPECT_EQ(shmem_long_g(&constants[1], right), 5);
  shmem_free(block);
}

TEST_F(Shmem, PointsIntoTheHeapsOfExactlyTheSharedTeam) {
  auto* const cells = static_cast<int*>(shmem_calloc(at(pes), sizeof(int)));
  std::vector<int> expected(at(pes));
  for (int pe = 0; pe < pes; ++pe) {
    auto* const theirs = static_cast<int*>(shmem_ptr(cells + me, pe));
    ASSERT_EQ(theirs != nullptr, shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0);
    if (theirs != nullptr) *theirs = me + 1, expected[at(pe)] = pe + 1;
  }
  shmem_team_sync(SHMEM_TEAM_SHARED);
  EXPECT_EQ(copy_of(cells, at(pes)), expected);
  shmem_free(cells);
}

TEST_F(Shmem, GivesNullForNoBytesAndForTooMany) {
  EXPECT_EQ(shmem_malloc(0), nullptr);
  EXPECT_EQ(shmem_calloc(0, 8), nullptr);
  EXPECT_EQ(shmem_calloc(8, 0), nullptr);
  EXPECT_EQ(shmem_align(64, 0), nullptr);
  EXPECT_EQ(shmem_malloc_with_hints(0, SHMEM_MALLOC_ATOMICS_REMOTE), nullptr);
  EXPECT_EQ(shmem_realloc(nullptr, 0), nullptr);
  EXPECT_EQ(shmem_malloc(SIZE_MAX), nullptr);
  EXPECT_EQ(shmem_malloc(std::size_t{1} << 50U), nullptr);
  EXPECT_EQ(shmem_calloc(SIZE_MAX / 2 + 2, 2), nullptr);
  EXPECT_EQ(shmem_align(24, 8), nullptr);
  shmem_free(nullptr);
}

TEST_F(Shmem, AlignsABlockOnEveryPe) {
  std::vector<void*> blocks{shmalloc(3)};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(blocks[0]) % alignof(std::max_align_t), 0U);
  for (std::size_t alignment = sizeof(void*); alignment <= std::size_t{1} << 27U; alignment *= 8) {
    auto* const block = static_cast<int*>(blocks.emplace_back(shmem_align(alignment, 100)));
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
    shmem_int_p(block, me, right);
    shmem_barrier_all();
    EXPECT_EQ(*block, left);
  }
  for (void* const block : blocks) shfree(block);
}

// OpenSHMEM 1.1 allowed that, and programs still do it.
TEST_F(Shmem, BlocksOfDifferentSizesKeepTheHeapSymmetric) {
  auto* const uneven = static_cast<int*>(shmem_malloc(1000 * at(me + 1) * sizeof(int)));
  auto* const next = static_cast<int*>(shmem_malloc(sizeof(int)));
  shmem_int_p(next, me, right);
  shmem_int_p(uneven + 1000 * (right + 1) - 1, -1, right);
  shmem_barrier_all();
  EXPECT_EQ(*next, left);
  EXPECT_EQ(uneven[1000 * (me + 1) - 1], -1);
  shmem_free(uneven);
  shmem_free(next);
}

TEST_F(Shmem, CallocZeroesMemoryThatWasUsed) {
  for (const std::size_t bytes : {100U, 100'000U}) {
    shmem_free(std::memset(shmem_malloc(bytes), 1, bytes));
    auto* const block = static_cast<char*>(shmem_calloc(bytes, 1));
    EXPECT_EQ(shmem_char_g(block + bytes - 1, right), 0);
    EXPECT_THAT(copy_of(block, bytes), Each(0));
    shmem_free(block);
  }
}

TEST_F(Shmem, ReallocKeepsTheContentsAlsoWhenItFails) {
  auto* block = static_cast<int*>(shmem_realloc(nullptr, 3 * sizeof(int)));
  std::iota(block, block + 3, 10 * me);
  shmem_barrier_all();
  shmem_int_p(block + 2, -me, right);
  block = static_cast<int*>(shmem_realloc(block, 5'000'000 * sizeof(int)));
  shmem_int_p(block + 1, 77, right);
  EXPECT_EQ(shmem_realloc(block, SIZE_MAX), nullptr);
  shmem_barrier_all();
  EXPECT_THAT(copy_of(block, 3), ElementsAre(10 * me, 77, -left));
  block = static_cast<int*>(shrealloc(block, sizeof(int)));
  EXPECT_EQ(shmem_int_g(block, right), 10 * right);
  EXPECT_EQ(shmem_realloc(block, 0), nullptr);
  testing::internal::CaptureStderr();
  EXPECT_EQ(shmem_realloc(block, 8), nullptr);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("has been freed"));
}

TEST_F(Shmem, TheHeapGrowsAndNeverMoves) {
  std::vector<std::span<long>> blocks;
  for (std::size_t count = 1 << 16; count <= 1 << 24; count *= 4) {
    const std::span block = blocks.emplace_back(static_cast<long*>(shmem_malloc(count * sizeof(long))), count);
    ASSERT_NE(block.data(), nullptr);
    shmem_long_p(&block.front(), me, right);
    shmem_long_atomic_set(&block.back(), -me, right);
  }
  shmem_barrier_all();
  for (const std::span block : blocks) {
    EXPECT_EQ(block.front(), left);
    EXPECT_EQ(shmem_long_g(&block.back(), right), -me);
    shmem_free(block.data());
  }
}

TEST_F(Shmem, EverLargerBlocksReplaceEachOther) {
  for (std::size_t round = 1; round <= 12; ++round) {
    auto* const block = static_cast<char*>(shmem_malloc(round << 23U));
    ASSERT_NE(block, nullptr) << round;
    shmem_char_p(block + (round << 23U) - 1, 'x', right);
    shmem_barrier_all();
    EXPECT_EQ(block[(round << 23U) - 1], 'x');
    shmem_free(block);
  }
}

}  // namespace
}  // namespace mullion::test
