#include <algorithm>
#include <array>
#include <numeric>

#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

using testing::Each;

constexpr Word filler = 0x5a5a5a5a;

std::size_t rank_count() { return static_cast<std::size_t>(ranks_in()); }

std::vector<int> even_places() {
  std::vector<int> places(rank_count());
  for (std::size_t rank = 0; rank < places.size(); ++rank) places[rank] = static_cast<int>(2 * rank);
  return places;
}

// Some ranks have a gap after every word.
void expect_right_v_form(MPI_Comm comm, const Case& call, bool has_gaps) {
  const Model model{call, rank_in(comm), ranks_in(comm)};
  if (!has_gaps) {
    EXPECT_EQ(call_v_form(comm, call, model), MPI_SUCCESS);
    EXPECT_TRUE(model.is_right());
    return;
  }
  const std::span<Word> memory = model.memory();
  std::vector<Word> wide(2 * memory.size(), filler);
  for (std::size_t i = 0; i < memory.size(); ++i) wide[2 * i] = memory[i];
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(Word), &spaced);
  MPI_Type_commit(&spaced);
  const auto spread = [&](std::span<Word> words, const mullion::Layout& layout) {
    return Spread{{wide.data() + 2 * (words.data() - memory.data()), 2 * words.size()}, layout, spaced, 2};
  };
  EXPECT_EQ(
      call_mpi(comm, call, spread(model.input(), model.input_layout()), spread(model.output(), model.output_layout())),
      MPI_SUCCESS);
  MPI_Type_free(&spaced);
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = std::exchange(wide[2 * i], filler);
  EXPECT_THAT(wide, Each(filler));
  EXPECT_TRUE(model.is_right());
}

TEST(VForms, AreTakenWithAnyDatatypeAndNegativeDisplacements) {
  int turn = 0;
  const int forwarded = forwarded_by([&] {
    for (const Collective collective : v_forms) {
      for (const std::size_t count : {0U, 3U, 700U, 20001U}) {
        for (int way = 0; way < 4; ++way) {
          const int root = detail::traits_of(collective).rooted ? ++turn % ranks_in() : 0;
          expect_right_v_form(MPI_COMM_WORLD, {collective, count, root, way % 2 == 1},
                              way >= 2 && (rank_in() + turn) % 3 != 1);
        }
      }
    }
  });
  EXPECT_EQ(forwarded, 0);
}

TEST(VForms, AreRightOnANewCommunicator) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank_in(), &comm);
  for (int turn = 0; turn < 120; ++turn)
    expect_right_v_form(comm, {v_forms[static_cast<std::size_t>(turn % 4)], 9}, turn % 5 == 0);
  MPI_Comm_free(&comm);
}

TEST(VForms, MaySendAndReceiveWithinOneArray) {
  std::vector<int> pairs(2 * rank_count(), rank_in());
  const std::vector<int> ones(rank_count(), 1);
  const std::vector<int> places = even_places();
  MPI_Alltoallv(pairs.data(), ones.data(), places.data(), MPI_INT, pairs.data() + 1, ones.data(), places.data(),
                MPI_INT, MPI_COMM_WORLD);
  for (std::size_t i = 0; i < pairs.size(); ++i) EXPECT_EQ(pairs[i], i % 2 == 0 ? rank_in() : static_cast<int>(i / 2));
}

TEST(VForms, ScattervAndGathervMayHaveMoreRoomThanIsSent) {
  const std::vector<int> ones(rank_count(), 1);
  const std::vector<int> twos(rank_count(), 2);
  const std::vector<int> places = even_places();
  std::vector<int> all(2 * rank_count());
  std::iota(all.begin(), all.end(), 0);
  std::array own{-1, -1, -1};
  MPI_Scatterv(all.data(), ones.data(), places.data(), MPI_INT, own.data(), 3, MPI_INT, 0, MPI_COMM_WORLD);
  EXPECT_THAT(own, testing::ElementsAre(2 * rank_in(), -1, -1));
  ++own[0];
  MPI_Gatherv(own.data(), 1, MPI_INT, all.data(), twos.data(), places.data(), MPI_INT, 0, MPI_COMM_WORLD);
  for (std::size_t i = 0; i < all.size() && rank_in() == 0; ++i) EXPECT_EQ(all[i], static_cast<int>(i | 1U));
}

TEST(VForms, TooLittleRoomIsAnErrorThatWritesNothing) {
  if (!takes_all_it_can() || ranks_in() != 2) GTEST_SKIP() << "needs MULLION_PMPI=always on two ranks";
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const std::array ones{1, 1};
  const std::array places{0, 1};
  std::array room{7, 7, 7};
  const int status =
      MPI_Gatherv(ones.data(), 1 + rank_in(), MPI_INT, room.data(), ones.data(), places.data(), MPI_INT, 0, comm);
  EXPECT_TRUE(status == MPI_ERR_TRUNCATE || rank_in() == 1);
  EXPECT_THAT(room, Each(7));
  MPI_Comm_free(&comm);
}

TEST(VForms, ReduceScatterIsTakenAlsoInPlaceAndOnPairs) {
  struct Pair {
    double value;
    int index;
  };
  std::vector<int> counts = even_places();
  for (int& count : counts) count = (count + 1) % 3 * 500;
  const int first = std::accumulate(counts.begin(), counts.begin() + rank_in(), 0);
  const int own = counts[static_cast<std::size_t>(rank_in())];
  for (const bool in_place : {false, true}) {
    std::vector<Pair> given(std::accumulate(counts.begin(), counts.end(), std::size_t{0}));
    for (int i = 0; Pair & pair : given) {
      pair = {i % ranks_in() == rank_in() ? i : -1.0, rank_in()};
      ++i;
    }
    std::vector<Pair> result = in_place ? given : std::vector<Pair>(static_cast<std::size_t>(own));
    EXPECT_EQ(forwarded_by([&] {
                MPI_Reduce_scatter(in_place ? MPI_IN_PLACE : given.data(), result.data(), counts.data(), MPI_DOUBLE_INT,
                                   MPI_MAXLOC, MPI_COMM_WORLD);
              }),
              0);
    for (int i = 0; i < own; ++i) {
      ASSERT_EQ(result[static_cast<std::size_t>(i)].value, first + i);
      ASSERT_EQ(result[static_cast<std::size_t>(i)].index, (first + i) % ranks_in());
    }
  }
}

TEST(VForms, AndTheOthersHaveLargeCountForms) {
#if MPI_VERSION >= 4
  // A rank that used MPI's own would never meet the others.
  int total = 1;
  rank_in() == 0 ? MPI_Allreduce_c(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD)
                 : MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(total, ranks_in());
  const std::vector<MPI_Count> ones(rank_count(), 1);
  std::vector<MPI_Aint> places(rank_count());
  std::iota(places.rbegin(), places.rend(), 0);
  std::vector<int> all(rank_count());
  const int own = rank_in();
  MPI_Allgatherv_c(&own, 1, MPI_INT, all.data(), ones.data(), places.data(), MPI_INT, MPI_COMM_WORLD);
  EXPECT_TRUE(std::ranges::equal(all, places));
#else
  GTEST_SKIP() << "needs MPI-4";
#endif
}

}  // namespace
}  // namespace mullion::test
