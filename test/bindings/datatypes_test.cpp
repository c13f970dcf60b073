#include <algorithm>
#include <array>
#include <numeric>

#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

constexpr Word gap = 0x5a5a5a5a;

// A way to lay out pairs of words in memory, and the datatype that says so.
class Layout {
 public:
  enum class Kind : std::uint8_t { plain, contiguous, spaced, swapped, absolute };
  static constexpr int kinds = 5;

  Layout(int which, std::span<const Word> words, std::size_t block)
      : kind_(static_cast<Kind>(which % kinds)),
        memory_(2 * words.size() + 1, gap),
        count_(static_cast<int>(block / 2)) {
    for (std::size_t i = 0; i < words.size(); ++i) memory_[place_of(i)] = words[i];
    const std::array swapped{1, 0};
    MPI_Aint address = 0;
    MPI_Get_address(memory_.data(), &address);
    switch (kind_) {
      case Kind::plain: MPI_Type_dup(MPI_UINT32_T, &type_); break;
      case Kind::contiguous: MPI_Type_contiguous(2, MPI_UINT32_T, &type_); break;
      case Kind::spaced: MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(Word), &type_); break;
      case Kind::swapped: MPI_Type_create_indexed_block(2, 1, swapped.data(), MPI_UINT32_T, &type_); break;
      case Kind::absolute: MPI_Type_create_hindexed_block(1, 2, &address, MPI_UINT32_T, &type_); break;
    }
    if (kind_ == Kind::plain || kind_ == Kind::spaced) count_ *= 2;
    MPI_Type_commit(&type_);
  }
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  ~Layout() { MPI_Type_free(&type_); }

  Typed buffer() { return {kind_ == Kind::absolute ? MPI_BOTTOM : memory_.data(), count_, type_}; }

  // Moves the words out. All that is left must be gaps.
  void extract(std::span<Word> words) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = std::exchange(memory_[place_of(i)], gap);
    EXPECT_TRUE(std::ranges::all_of(memory_, [](Word word) { return word == gap; }));
  }

 private:
  [[nodiscard]] std::size_t place_of(std::size_t i) const {
    return kind_ == Kind::spaced ? 2 * i : kind_ == Kind::swapped ? i ^ 1U : i;
  }

  Kind kind_;
  std::vector<Word> memory_;
  int count_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

void expect_right_with_layouts(Case call, int turn) {
  call.in_place |= call.collective == Collective::broadcast;
  const Model model{call, rank_in(), ranks_in()};
  Layout input{turn + rank_in(), model.input(), call.count};
  Layout output{turn + 2 * rank_in() + 1, model.output(), call.count};
  call_mpi(MPI_COMM_WORLD, call, (call.in_place ? output : input).buffer(), output.buffer());
  input.extract(model.input());
  output.extract(model.output());
  EXPECT_TRUE(model.is_right()) << "turn " << turn;
}

TEST(Datatypes, RanksMayDescribeTheSameBytesInDifferentWays) {
  const int forwarded = forwarded_by([] {
    for (const Collective collective : {Collective::broadcast, Collective::allgather, Collective::alltoall,
                                        Collective::gather, Collective::scatter}) {
      for (int turn = 0; turn < 2 * Layout::kinds; ++turn) {
        for (const std::size_t count : {0U, 6U, 1026U, 70002U}) {
          expect_right_with_layouts({collective, count, turn % ranks_in(), turn >= Layout::kinds}, turn);
        }
      }
    }
  });
  EXPECT_EQ(forwarded, 0);
}

// The output begins so many ints after the input. With an odd number they only interleave, which is legal.
TEST(Datatypes, MayInterleaveOrOverlapWithinOneArray) {
  constexpr int count = 50000;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  for (const int shift : {1, 40000}) {
    std::vector<int> memory(static_cast<std::size_t>(2 * count * ranks_in() + shift));
    std::iota(memory.begin(), memory.end(), rank_in());
    std::vector<int> expected = memory;
    for (int i = 0; i < count * ranks_in(); ++i)
      expected.begin()[shift + 2 * i] = i / count + 2 * (rank_in() * count + i % count);
    MPI_Alltoall(memory.data(), count, spaced, memory.data() + shift, count, spaced, MPI_COMM_WORLD);
    EXPECT_TRUE(memory == expected) << shift;
  }
  MPI_Type_free(&spaced);
}

void expect_broadcast_of_four_floats(MPI_Datatype four) {
  MPI_Type_commit(&four);
  std::array<float, 4> values{};
  if (rank_in() == 0) values.fill(2);
  EXPECT_EQ(forwarded_by([&] { MPI_Bcast(values.data(), 1, four, 0, MPI_COMM_WORLD); }), 0);
  EXPECT_THAT(values, testing::Each(2));
  MPI_Type_free(&four);
}

TEST(Datatypes, MayBeBuiltOnAFortranKind) {
  MPI_Datatype real = MPI_DATATYPE_NULL;
  MPI_Datatype four = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_real(6, MPI_UNDEFINED, &real);
  MPI_Type_contiguous(4, real, &four);
  expect_broadcast_of_four_floats(four);
}

TEST(Datatypes, MayHaveLargeCounts) {
#if MPI_VERSION >= 4
  MPI_Datatype four = MPI_DATATYPE_NULL;
  MPI_Type_contiguous_c(4, MPI_FLOAT, &four);
  expect_broadcast_of_four_floats(four);
#else
  GTEST_SKIP() << "needs MPI-4";
#endif
}

TEST(Datatypes, APredefinedPairWithPaddingIsPacked) {
  struct Pair {
    double value;
    int index;
  };
  std::array<Pair, 2> pairs{};
  if (rank_in() == 0) pairs = {{{1.5, 1}, {2.5, 2}}};
  MPI_Bcast(pairs.data(), 2, MPI_DOUBLE_INT, 0, MPI_COMM_WORLD);
  EXPECT_EQ(pairs[1].value, 2.5);
  EXPECT_EQ(pairs[1].index, 2);
}

}  // namespace
}  // namespace mullion::test
