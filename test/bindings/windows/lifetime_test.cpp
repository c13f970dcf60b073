// Making, asking about and freeing windows, as sections 6.7, 6.8, 8.2, 8.3 and 11.2 of MPI-3.1 define it.
#include <array>
#include <deque>
#include <optional>

#include "test/bindings/windows/support.hpp"

namespace mullion::test {
namespace {

using testing::Each;

template <class T>
T attribute_of(MPI_Win window, int key) {
  void* value = nullptr;
  int is_there = 0;
  MPI_Win_get_attr(window, key, static_cast<void*>(&value), &is_there);
  EXPECT_EQ(is_there, 1);
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(value);
  } else {
    return *static_cast<T*>(value);
  }
}

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}  // NOLINT(concurrency-mt-unsafe): nothing sets it

TEST_F(Windows, AreTakenWithinANodeUnlessTheyAreSkipped) {
  EXPECT_EQ(are_taken(), !spans_nodes() && !is_set("MULLION_PMPI_SKIP"));
  const Comm alone{rank};
  EXPECT_EQ(OwnWindow<int>(1, 0, alone).is_taken, !is_set("MULLION_PMPI_SKIP"));
}

TEST_F(Windows, TellTheirAttributesGroupAndName) {
  const Comm reversed{0, -rank};
  const OwnWindow<double> window{detail::at(rank) + 1, 0, reversed};
  MPI_Win converted = MPI_Win_f2c(MPI_Win_c2f(window));
  EXPECT_EQ(converted, static_cast<MPI_Win>(window));
  EXPECT_EQ(attribute_of<double*>(window, MPI_WIN_BASE), window.own.data());
  EXPECT_EQ(attribute_of<MPI_Aint>(window, MPI_WIN_SIZE), 8 * (rank + 1));
  EXPECT_EQ(attribute_of<int>(window, MPI_WIN_DISP_UNIT), 8);
  EXPECT_EQ(attribute_of<int>(window, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_ALLOCATE);
  EXPECT_EQ(attribute_of<int>(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

  std::array<MPI_Group, 2> groups{};
  MPI_Win_get_group(window, groups.data());
  MPI_Comm_group(reversed, &groups[1]);
  int likeness = MPI_UNEQUAL;
  MPI_Group_compare(groups[0], groups[1], &likeness);
  EXPECT_EQ(likeness, MPI_IDENT);
  for (MPI_Group& group : groups) MPI_Group_free(&group);

  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  MPI_Win_set_name(window, "grid");
  MPI_Win_get_name(window, name.data(), &length);
  EXPECT_STREQ(name.data(), "grid");
}

int errors = 0;
void count_error(MPI_Win* /*window*/, int* /*code*/, ...) { ++errors; }

TEST_F(Windows, CallTheProgramsErrorHandlerAndDeleteCallback) {
  static MPI_Aint size_at_deletion = 0;
  const auto on_deletion = [](MPI_Win window, int /*key*/, void* /*value*/, void* /*extra*/) {
    size_at_deletion = attribute_of<MPI_Aint>(window, MPI_WIN_SIZE);
    return MPI_SUCCESS;
  };
  if (!are_taken()) GTEST_SKIP() << only_for_ours;
  int key = MPI_KEYVAL_INVALID;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_deletion, &key, nullptr);
  MPI_Win_create_errhandler(count_error, &handler);
  {
    const OwnWindow<int> window{5};
    MPI_Win_set_attr(window, key, &errors);
    EXPECT_EQ(attribute_of<int*>(window, key), &errors);
    MPI_Win_set_errhandler(window, handler);
    MPI_Win_complete(window);
  }
  EXPECT_EQ(errors, 1);
  EXPECT_EQ(size_at_deletion, 20);
  MPI_Errhandler_free(&handler);
  MPI_Win_free_keyval(&key);
}

TEST_F(Windows, InheritNothingFromAnEarlierOne) {
  for (int round = 0; round < 4; ++round) {
    void* base = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Win_get_errhandler(window, &handler);
    EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    MPI_Win_get_name(window, name.data(), &length);
    EXPECT_STRNE(name.data(), "earlier");
    round % 2 == 0 ? MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN) : MPI_Win_set_name(window, "earlier");
    MPI_Win_free(&window);
  }
}

TEST_F(Windows, OutliveTheirCommunicator) {
  std::optional<Comm> half{std::in_place, rank % 2};
  const int last = ranks_in(*half) - 1;
  const bool is_last = rank_in(*half) == last;
  int* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, *half, static_cast<void*>(&base), &window);
  half.reset();
  *base = 0;
  const int one = 1;
  MPI_Win_fence(0, window);
  MPI_Accumulate(&one, 1, MPI_INT, last, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(*base, is_last ? last + 1 : 0);
  MPI_Win_free(&window);
}

// Rank r has 3 r bytes, so rank 0's part is empty.
TEST_F(Windows, ThatAreSharedHaveTheirPartsOneAfterAnother) {
  if (spans_nodes()) GTEST_SKIP() << "the ranks share no memory";
  for (const bool may_lie_apart : {false, true}) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    if (may_lie_apart) MPI_Info_set(info, "alloc_shared_noncontig", "true");
    char* own = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate_shared(MPI_Aint{3} * rank, 1 + rank, info, MPI_COMM_WORLD, static_cast<void*>(&own), &window);
    MPI_Info_free(&info);
    EXPECT_EQ(attribute_of<int>(window, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_SHARED);
    std::fill_n(own, 3 * rank, static_cast<char>(rank));
    MPI_Win_fence(0, window);
    char* next = nullptr;
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, static_cast<void*>(&next));
    if (!may_lie_apart) {  // Open MPI would round it up to a page.
      EXPECT_EQ(bytes, ranks > 1 ? 3 : 0);
    }
    for (int peer = 1; peer < ranks; ++peer, next += bytes) {
      char* base = nullptr;
      MPI_Win_shared_query(window, peer, &bytes, &unit, static_cast<void*>(&base));
      EXPECT_EQ(unit, 1 + peer);
      EXPECT_EQ(std::string(base, 3 * detail::at(peer)), std::string(3 * detail::at(peer), static_cast<char>(peer)));
      EXPECT_TRUE((base == next || may_lie_apart) && (base == own || peer != rank));
    }
    MPI_Win_free(&window);
  }
}

// The last window has one rank's part in ordinary memory.
TEST_F(Windows, OverMemoryFromMpiAreTakenUnderTheSetting) {
  if (ranks == 1 && !is_set("MULLION_PMPI_ALLOC_MEM")) GTEST_SKIP() << "Open MPI 4 creates no window of one rank";
  int* memory = nullptr;
  MPI_Alloc_mem(100 * sizeof(int), MPI_INFO_NULL, static_cast<void*>(&memory));
  std::array<int, 4> ordinary{};
  for (int* const base : {memory, memory + 96, rank == 1 ? ordinary.data() : memory}) {
    MPI_Win window = MPI_WIN_NULL;
    const int forwarded = forwarded_by(
        [&] { MPI_Win_create(base, 4 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window); });
    int all_from_mpi = base != ordinary.data() ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &all_from_mpi, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    EXPECT_EQ(forwarded, is_set("MULLION_PMPI_ALLOC_MEM") && all_from_mpi == 1 && !spans_nodes() ? 0 : 1);
    EXPECT_EQ(attribute_of<int*>(window, MPI_WIN_BASE), base);
    EXPECT_EQ(attribute_of<int>(window, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_CREATE);
    base[3] = -1;
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, right, 3, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    EXPECT_EQ(base[3], left);
  }
  EXPECT_EQ(MPI_Free_mem(memory), MPI_SUCCESS);
}

TEST_F(Windows, ThatAreDynamicStayMpis) {
  if (ranks == 1) GTEST_SKIP() << "Open MPI 4 creates no window of one rank";
  MPI_Win window = MPI_WIN_NULL;
  int word = -1;
  std::vector<MPI_Aint> addresses(detail::at(ranks));
  MPI_Get_address(&word, &addresses[detail::at(rank)]);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_attach(window, &word, sizeof word);
  MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, addresses.data(), 1, MPI_AINT, MPI_COMM_WORLD);
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, right, addresses[detail::at(right)], 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(word, left);
  MPI_Win_detach(window, &word);
  MPI_Win_free(&window);
}

TEST_F(Windows, ThousandsComeAndGoWithHundredsAlive) {
  if (!are_taken()) GTEST_SKIP() << "MPI would take too long";
  std::deque<OwnWindow<int>> alive;
  for (int made = 0; made < 5000; ++made) {
    const auto count_on = [made](int owner) { return (made + owner) % 7 == 0 ? 0 : 1 + made % 900; };
    const auto& window = alive.emplace_back(detail::at(count_on(rank)), -1);
    ASSERT_TRUE(window.is_taken);
    MPI_Win_fence(0, window);
    if (count_on(right) > 0) MPI_Put(&made, 1, MPI_INT, right, count_on(right) - 1, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (alive.size() < 300) continue;
    ASSERT_TRUE(alive.front().own.empty() || alive.front().own.back() == made - 299);
    alive.pop_front();
  }
}

}  // namespace
}  // namespace mullion::test
