// Erroneous calls under MPI_ERRORS_RETURN.
#include <algorithm>
#include <thread>

#include "lib/shape.hpp"
#include "lib/text.hpp"
#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

bool is_checked() { return std::getenv("MULLION_CHECK") != nullptr; }

int sum_doubles(MPI_Comm comm, int count) {
  std::vector<double> values(static_cast<std::size_t>(count), 1);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int status = MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_SUM, comm);
  return status == MPI_SUCCESS && values.back() != ranks_in() ? MPI_ERR_UNKNOWN : status;
}

TEST(Mistakes, OnANewCommunicatorAreAnErrorThatSparesItsSiblings) {
  const std::array<Comm, 20> comms;
  EXPECT_EQ(sum_doubles(comms[0], rank_in() == 0 ? 3 : 4), MPI_ERR_NOT_SAME);
  for (const Comm& comm : std::span{comms}.subspan(1)) EXPECT_EQ(sum_doubles(comm, 1), MPI_SUCCESS);
  EXPECT_EQ(sum_doubles(comms[0], 1), is_checked() ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
}

TEST(Mistakes, AreAnErrorEvenIfOneRanksSizeEarnsATeam) {
  if (!takes_all_it_can() && spans_nodes()) GTEST_SKIP() << "needs one node, or MULLION_PMPI=always";
  const Comm comm;
  for (int call = 0; call < 90; ++call) MPI_Barrier(comm);
  EXPECT_EQ(sum_doubles(comm, rank_in() == 0 ? 300000 : 4), MPI_ERR_NOT_SAME);
  for (int call = 0; call < 20 && !is_checked(); ++call) EXPECT_EQ(sum_doubles(comm, 1), MPI_SUCCESS);
}

TEST(Mistakes, OfWhichCallIsMadeBreakTheCommunicator) {
  const Comm comm;
  earn_a_team(comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int value = 0;
  const int first = rank_in() == 1 ? MPI_Barrier(comm) : MPI_Bcast(&value, 1, MPI_INT, 0, comm);
  EXPECT_TRUE(rank_in() != 1 || first == MPI_ERR_NOT_SAME);
  EXPECT_EQ(MPI_Barrier(comm), MPI_ERR_NOT_SAME);
}

// Only the drop-in's calls are made wrong, since an MPI may hang or crash in its own.
class Recovery : public testing::Test {
 protected:
  void SetUp() override {
    if (!takes_all_it_can() && spans_nodes()) GTEST_SKIP() << "needs one node, or MULLION_PMPI=always";
    testing::internal::CaptureStderr();
  }

  void TearDown() override {
    if (IsSkipped()) return;
    const std::string messages = testing::internal::GetCapturedStderr();
    if (HasFailure()) std::fputs(messages.c_str(), stderr);
  }

  // A rank that only sends need not learn of the error, and goes straight on to the next calls.
  static void expect_error_then_right_results(MPI_Comm comm, int status, const std::string& what) {
    SCOPED_TRACE(what);
    for (const Case& call : {Case{Collective::reduce, 1}, Case{Collective::allreduce, 1},
                             Case{Collective::broadcast, 9000, ranks_in() - 1}, Case{Collective::alltoall, 3000}}) {
      EXPECT_TRUE(gives_right_result(comm, call));
    }
    int errors = status != MPI_SUCCESS ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &errors, 1, MPI_INT, MPI_SUM, comm);
    EXPECT_GT(errors, 0);
  }

  static int call_with_count(MPI_Comm comm, Collective collective, int count) {
    const Case call{collective, detail::at(std::max(count, 0)), 0, collective == Collective::broadcast};
    std::vector<Word> input(call.count * detail::at(ranks_in()) + 1);
    std::vector<Word> output(input.size());
    return call_mpi(comm, call, {input.data(), count, MPI_UINT32_T}, {output.data(), count, MPI_UINT32_T});
  }
};

TEST_F(Recovery, FromLengthsThatDiffer) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const std::initializer_list<std::pair<int, int>> lengths{{1, 2}, {5, 0}, {100, 9000}, {200000, 3}, {200000, 150000}};
  int turn = 0;
  for (const Collective collective : every_collective) {
    if (collective == Collective::barrier || detail::traits_of(collective).counts != detail::Counts::equal) continue;
    for (const auto& [usual, odd] : lengths) {
      const int culprit = ++turn % ranks_in();
      const int status = call_with_count(MPI_COMM_WORLD, collective, rank_in() == culprit ? odd : usual);
      const std::string what =
          detail::text(detail::traits_of(collective).name, " of ", usual, ", but ", odd, " on rank ", culprit);
      if (odd == 0) {  // A rank that expects nothing from the others need not look at what they do.
        EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {Collective::allreduce, 1})) << what;
      } else {
        expect_error_then_right_results(MPI_COMM_WORLD, status, what);
      }
    }
  }
}

TEST_F(Recovery, FromLengthsThatDifferOnANewCommunicator) {
  for (const auto& [sent, awaited] : {std::pair{100000, 2}, std::pair{2, 100000}}) {
    const Comm comm;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int status = call_with_count(comm, Collective::broadcast, rank_in() == 0 ? sent : awaited);
    expect_error_then_right_results(comm, status, detail::text("broadcast of ", sent));
  }
}

// The root's own call succeeds, and it hears of the others' errors only while it waits in the next.
TEST_F(Recovery, OnTheNextCommunicatorOfARootThatHadNoError) {
  {
    const Comm comm;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    call_with_count(comm, Collective::broadcast, rank_in() == 0 ? 2 : 3);
    if (rank_in() == 1) std::this_thread::sleep_for(std::chrono::milliseconds{50});
    EXPECT_TRUE(gives_right_result(comm, {Collective::broadcast, 1, 1}));
  }
  EXPECT_TRUE(gives_right_result(Comm{}, {Collective::alltoall, 1}));
}

TEST_F(Recovery, FromAnArgumentThatMpiRefusesOnOneRank) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
#ifdef MPICH  // It crashes on a reduction's negative count.
  constexpr Collective among_all = Collective::allgather;
#else
  constexpr Collective among_all = Collective::allreduce;
#endif
  for (int turn = 0; const Collective collective : {Collective::broadcast, among_all, Collective::gather}) {
    for (const int count : {1, 90000}) {
      const bool is_culprit = rank_in() == ++turn % ranks_in();
      const int status = call_with_count(MPI_COMM_WORLD, collective, is_culprit ? -1 : count);
      EXPECT_TRUE(!is_culprit || class_of(status) == MPI_ERR_COUNT);
      expect_error_then_right_results(MPI_COMM_WORLD, status,
                                      detail::text(detail::traits_of(collective).name, " of ", count));
    }
  }
}

TEST_F(Recovery, FromBlocksThatOneRankSendsAndReceivesInDifferentSizes) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const std::array own{1, 2};
  std::vector<int> all(2 * detail::at(ranks_in()));
  const int status = MPI_Allgather(own.data(), rank_in() == 0 ? 1 : 2, MPI_INT, all.data(), 2, MPI_INT, MPI_COMM_WORLD);
  EXPECT_EQ(status, rank_in() == 0 ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME);
  expect_error_then_right_results(MPI_COMM_WORLD, status, "allgather");
}

TEST_F(Recovery, FromTooLittleRoomInAVForm) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (const Collective collective : v_forms) {
    for (const std::size_t count : {2U, 40000U}) {
      const std::size_t room = rank_in() == 0 ? count / 2 : count;
      std::vector<Word> input(count * detail::at(ranks_in()));
      std::vector<Word> output(input.size());
      const auto side = [](std::span<Word> words, std::size_t each, bool is_cut) {
        return is_cut ? Spread{words, mullion::Layout{std::vector(detail::at(ranks_in()), each)}}
                      : Spread{words.first(each), {}};
      };
      const bool cuts_input = collective == Collective::alltoallv || collective == Collective::scatterv;
      const int status =
          call_mpi(MPI_COMM_WORLD, {collective, count, collective == Collective::scatterv ? 1 : 0},
                   side(input, count, cuts_input), side(output, room, collective != Collective::scatterv));
      expect_error_then_right_results(MPI_COMM_WORLD, status,
                                      detail::text(detail::traits_of(collective).name, " of ", count));
    }
  }
}

TEST_F(Recovery, OnANewCommunicatorBeforeAndAfterItEarnsATeam) {
  const Comm comm;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (int round = 0; round < 20; ++round) {
    const int count = rank_in() == round % ranks_in() ? 70000 : 5;
    expect_error_then_right_results(comm, call_with_count(comm, Collective::broadcast, count), std::to_string(round));
  }
}

}  // namespace
}  // namespace mullion::test
