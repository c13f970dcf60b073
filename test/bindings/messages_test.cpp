// Messages through the drop-in, where the differential test does not reach: errors, limits, and progress.
#include <algorithm>
#include <array>
#include <numeric>
#include <thread>

#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

// The first rank and the last are on different nodes, if any are.
class Messages : public testing::Test {
 protected:
  void SetUp() override {
    if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  }

  static int count_in(const MPI_Status& status, MPI_Datatype type = MPI_INT) {
    int count = 0;
    MPI_Get_count(&status, type, &count);
    return count;
  }

  const Comm comm;
  const int rank = rank_in();
  const int next = (rank + 1) % ranks_in();
  const int previous = (rank + ranks_in() - 1) % ranks_in();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status{};
};

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows neither persistent requests nor freed ones
TEST_F(Messages, AreTakenWithinANode) {
  if (spans_nodes()) GTEST_SKIP() << "needs one node";
  int value = rank;
  EXPECT_EQ(forwarded_by([&] { MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 0, previous, 0, comm, &status); }), 0);
  EXPECT_EQ(value, previous);
  EXPECT_EQ(forwarded_by([&] { MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, &status); }), 1);
}

TEST_F(Messages, ThatAreTooLongFillTheirReceiveAndNoMore) {
  if (spans_nodes()) GTEST_SKIP() << "the MPIs differ in what they write";
  for (const int count : {3, 30'000, 300'000}) {
    const std::vector<int> sent(static_cast<std::size_t>(count), rank);
    std::vector<int> received(sent.size(), -1);
    EXPECT_EQ(MPI_Sendrecv(sent.data(), count, MPI_INT, next, 4, received.data(), count - 1, MPI_INT, previous,
                           MPI_ANY_TAG, comm, &status),
              MPI_ERR_TRUNCATE);
    EXPECT_EQ(std::ranges::count(received, previous), count - 1);
    EXPECT_EQ(received.back(), -1);
    EXPECT_EQ(status.MPI_TAG, 4);
  }
}

// Open MPI 4.1 hangs in MPI_Waitall on a request that has failed before, under MPI_THREAD_MULTIPLE.
TEST_F(Messages, OneThatIsTooLongFailsInItsStatusBesideACollective) {
  if (spans_nodes()) GTEST_SKIP() << "needs one node";
  const std::array<int, 2> sent{};
  int received = 0;
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);  // MPICH's choice for an array
  MPI_Irecv(&received, 1, MPI_INT, previous, 0, comm, requests.data());
  MPI_Send(sent.data(), 2, MPI_INT, next, 0, comm);
  MPI_Ibarrier(comm, &requests[1]);
  EXPECT_EQ(class_of(MPI_Waitall(2, requests.data(), statuses.data())), MPI_ERR_IN_STATUS);
  EXPECT_EQ(class_of(statuses[0].MPI_ERROR), MPI_ERR_TRUNCATE);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

TEST_F(Messages, WithBadArgumentsAreRefusedByMpi) {
  int value = 0;
  EXPECT_EQ(class_of(MPI_Send(&value, 1, MPI_INT, ranks_in(), 0, comm)), MPI_ERR_RANK);
  EXPECT_EQ(class_of(MPI_Send(&value, 1, MPI_INT, next, MPI_ANY_TAG, comm)), MPI_ERR_TAG);
  EXPECT_EQ(class_of(MPI_Irecv(&value, -1, MPI_INT, next, 0, comm, &request)), MPI_ERR_COUNT);
  EXPECT_EQ(class_of(MPI_Recv(&value, 1, MPI_DATATYPE_NULL, next, 0, comm, &status)), MPI_ERR_TYPE);
  EXPECT_EQ(class_of(MPI_Sendrecv(&value, 1, MPI_INT, next, 0, nullptr, 0, MPI_INT, -77, 0, comm, &status)),
            MPI_ERR_RANK);
}

TEST_F(Messages, TwoRanksMayBothSendAKibibyteFirst) {
  std::vector<int> values(256, rank);
  for (int i = 0; i < 3; ++i) MPI_Send(values.data(), 256, MPI_INT, next, 0, comm);
  for (int i = 0; i < 3; ++i) MPI_Recv(values.data(), 256, MPI_INT, previous, 0, comm, &status);
  EXPECT_EQ(values.back(), previous);
}

TEST_F(Messages, ManySmallOnesMayBeSentToARankThatWaitsForSomethingElse) {
  if (ranks_in() != 2 || spans_nodes()) GTEST_SKIP() << "needs a core for each rank, on one node";
  const std::array<std::function<void()>, 3> waits{
      [&] { MPI_Sendrecv(nullptr, 0, MPI_INT, next, 1, nullptr, 0, MPI_INT, next, 1, comm, &status); },
      [&] { MPI_Barrier(comm); }, [] { const Comm made_by_mpi; }};
  for (int count = 1'000'000; const auto& wait : waits) {
    for (int i = 0; rank == 0 && i < count; ++i) MPI_Send(&i, 1, MPI_INT, 1, 0, comm);
    wait();
    int in_order = 0;
    for (int i = 0, value = 0; rank == 1 && i < count; ++i) {
      MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, &status);
      in_order += value == i ? 1 : 0;
    }
    EXPECT_EQ(in_order, rank * std::exchange(count, 50'000));
  }
}

TEST_F(Messages, GoOnWhileEitherEndIsBlockedInMpi) {
  for (const int count : {1, 1'000'000}) {
    std::vector<int> values(static_cast<std::size_t>(count), rank);
    if (rank == 0) MPI_Irecv(values.data(), count, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    if (rank == 1) MPI_Ssend(values.data(), count, MPI_INT, 0, 0, comm);
    const Comm made_by_mpi;
    MPI_Wait(&request, &status);
    EXPECT_EQ(values.back(), std::max(rank, 1));

    std::ranges::fill(values, rank);
    if (rank == 0) MPI_Issend(values.data(), count, MPI_INT, 1, 0, comm, &request);
    if (rank == 1) MPI_Recv(values.data(), count, MPI_INT, 0, 0, comm, &status);
    const Comm another;
    MPI_Wait(&request, &status);
    EXPECT_EQ(values.back(), rank == 1 ? 0 : rank);
  }
}

// Either the cancellation succeeds, or the message arrives: never both, and never neither.
TEST_F(Messages, ACancelledSendEitherArrivesOrSaysThatItDoesNot) {
  if (spans_nodes()) GTEST_SKIP() << "the MPIs cannot cancel a send";
  constexpr int messages = 200;
  std::vector<std::vector<int>> sent;
  std::vector<MPI_Request> requests(messages);
  sent.reserve(messages);
  for (int i = 0; i < messages; ++i) {
    sent.emplace_back(i % 10 == 9 ? 100'000 : 5'000, i);
    MPI_Isend(sent.back().data(), static_cast<int>(sent.back().size()), MPI_INT, next, 0, comm,
              &requests[sent.size() - 1]);
  }
  std::vector<int> not_cancelled;
  for (int i = messages - 1; i >= 0; --i) {
    int is_cancelled = 0;
    MPI_Cancel(&requests[static_cast<std::size_t>(i)]);
    MPI_Wait(&requests[static_cast<std::size_t>(i)], &status);  // which the standard says is local
    MPI_Test_cancelled(&status, &is_cancelled);
    if (is_cancelled == 0) not_cancelled.insert(not_cancelled.begin(), i);
    sent.pop_back();
  }
  MPI_Isend(not_cancelled.data(), static_cast<int>(not_cancelled.size()), MPI_INT, next, 1, comm, &request);
  std::vector<int> arrived;
  std::vector<int> received(100'000);
  while (MPI_Recv(received.data(), 100'000, MPI_INT, previous, MPI_ANY_TAG, comm, &status), status.MPI_TAG == 0)
    arrived.push_back(received[static_cast<std::size_t>(count_in(status) - 1)]);
  received.resize(static_cast<std::size_t>(count_in(status)));
  EXPECT_EQ(arrived, received);
  MPI_Wait(&request, &status);
}

TEST_F(Messages, AnExchangeMayBeNonblocking) {
#if MPI_VERSION >= 4
  if (spans_nodes()) GTEST_SKIP() << "MPICH 4.0's own gives no status";
  for (const int count : {1, 300'000}) {
    std::vector<int> own(static_cast<std::size_t>(count), rank);
    std::vector<int> received(own.size() + 1, -1);
    MPI_Isendrecv(own.data(), count, MPI_INT, next, 3, received.data(), count + 1, MPI_INT, MPI_ANY_SOURCE, 3, comm,
                  &request);
    MPI_Wait(&request, &status);
    EXPECT_EQ(std::ranges::count(received, previous), count);
    EXPECT_EQ(std::tuple(status.MPI_SOURCE, status.MPI_TAG, count_in(status)), std::tuple(previous, 3, count));
    MPI_Isendrecv_replace(own.data(), count, MPI_INT, previous, 4, next, MPI_ANY_TAG, comm, &request);
    MPI_Wait(&request, &status);
    EXPECT_EQ(std::ranges::count(own, next), count);
    EXPECT_EQ(status.MPI_TAG, 4);
  }
#else
  GTEST_SKIP() << "needs MPI-4";
#endif
}

TEST_F(Messages, ASynchronousSendFinishesOnlyOnceItIsReceived) {
  for (const int peer : {rank, next}) {
    int is_done = 0;
    MPI_Issend(&rank, 1, MPI_INT, peer, 0, comm, &request);
    MPI_Probe(MPI_ANY_SOURCE, 0, comm, &status);
    MPI_Barrier(comm);
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    EXPECT_EQ(is_done, 0);
    MPI_Barrier(comm);
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &status);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(value, peer == rank ? rank : previous);
    MPI_Barrier(comm);
  }
}

TEST_F(Messages, ASendWhoseRequestIsFreedStillArrives) {
  const std::vector<int> sent(500'000, rank);
  std::vector<int> received(sent.size(), -1);
  MPI_Isend(sent.data(), 500'000, MPI_INT, next, 0, comm, &request);
  EXPECT_EQ(MPI_Request_free(&request), MPI_SUCCESS);
  EXPECT_EQ(request, MPI_REQUEST_NULL);
  MPI_Recv(received.data(), 500'000, MPI_INT, previous, 0, comm, &status);
  MPI_Barrier(comm);
  EXPECT_EQ(std::ranges::count(received, previous), 500'000);
}

TEST_F(Messages, AReceiveFromAnySourceOutlivesItsCommunicator) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &copy);
  int value = -1;
  if (rank == 0) MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, &request);
  if (rank == 0) MPI_Comm_free(&copy);
  MPI_Barrier(comm);
  if (next == 0) MPI_Ssend(&rank, 1, MPI_INT, 0, 0, copy);
  if (rank > 0) MPI_Comm_free(&copy);
  MPI_Wait(&request, &status);
  EXPECT_EQ(value, rank == 0 ? previous : -1);
}

TEST_F(Messages, OneMayEndWithinAnElementOfATypeThatOnlyMpiCanRead) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  for (int depth = 0; depth < 600; ++depth) {
    MPI_Datatype inner = type;
    MPI_Type_contiguous(1, inner, &type);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&type);
  const std::array<int, 3> sent{1, 2, 3};
  std::array<int, 6> received{};
  MPI_Irecv(received.data(), 2, type, previous, 0, comm, &request);
  MPI_Send(sent.data(), 3, MPI_INT, next, 0, comm);
  MPI_Wait(&request, &status);
  EXPECT_THAT(received, testing::ElementsAre(1, 0, 2, 3, 0, 0));
  EXPECT_EQ(count_in(status, type), MPI_UNDEFINED);

  std::array<int, 2> returned{};
  MPI_Sendrecv(received.data(), 1, type, next, 0, returned.data(), 2, MPI_INT, previous, 0, comm, &status);
  EXPECT_THAT(returned, testing::ElementsAre(1, 2));
  MPI_Type_free(&type);
}

TEST_F(Messages, ThreadsThatProbeAtOnceGetEachMessageOnce) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  constexpr int each = 300;
  std::array<int, 3> sums{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(sums.size());
    for (int& sum : sums) {
      threads.emplace_back([&] {
        for (int i = 1; i <= each; ++i) {
          const std::vector<int> sent(i % 50 == 0 ? 100'000 : 1, i);
          MPI_Request send = MPI_REQUEST_NULL;
          MPI_Message message = MPI_MESSAGE_NULL;
          MPI_Status found;
          MPI_Isend(sent.data(), static_cast<int>(sent.size()), MPI_INT, next, 0, comm, &send);
          MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, &found);
          std::vector<int> received(static_cast<std::size_t>(count_in(found)));
          MPI_Mrecv(received.data(), count_in(found), MPI_INT, &message, MPI_STATUS_IGNORE);
          MPI_Wait(&send, MPI_STATUS_IGNORE);
          sum += received.back();
        }
      });
    }
  }
  EXPECT_EQ(std::reduce(sums.begin(), sums.end()), 3 * each * (each + 1) / 2);
}

TEST(StalledMessages, AReceiveThatTimesOutNamesWhatItWantsAndWhatHasCome) {
  if (std::getenv("MULLION_TIMEOUT") == nullptr)
    GTEST_SKIP() << "needs MULLION_TIMEOUT";  // NOLINT(concurrency-mt-unsafe)
  const Comm comm;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm_set_name(comm, "rows");
  const int peer = 1 - rank_in();
  int value = 5;
  MPI_Send(&value, 1, MPI_INT, peer, 8, comm);
  testing::internal::CaptureStderr();
  EXPECT_EQ(MPI_Recv(&value, 1, MPI_INT, peer, 9, comm, MPI_STATUS_IGNORE), MPI_ERR_OTHER);
  const std::string from = " from rank " + std::to_string(peer);
  EXPECT_THAT(
      testing::internal::GetCapturedStderr(),
      testing::ContainsRegex("MULLION_STALL_WARNING. to receive" + from + " with tag 9, on .rows. of 2 ranks.*" +
                             "unmatched: 4 bytes" + from + " with tag 8.*MULLION_TIMEOUT"));
  EXPECT_EQ(MPI_Recv(&value, 1, MPI_INT, peer, 8, comm, MPI_STATUS_IGNORE), MPI_SUCCESS);
}

TEST(HugeMessages, OneOfOverFourGibibytesArrivesWithItsCount) {
  constexpr int mebibytes = 4097;
  MPI_Datatype mebibyte = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(1 << 20, MPI_CHAR, &mebibyte);
  MPI_Type_commit(&mebibyte);
  std::vector<char> bytes(std::size_t{mebibytes} << 20U, static_cast<char>(rank_in()));
  MPI_Status status;
  if (rank_in() == 1) MPI_Send(bytes.data(), mebibytes, mebibyte, 0, 0, MPI_COMM_WORLD);
  if (rank_in() == 0) {
    int count = 0;
    MPI_Recv(bytes.data(), mebibytes, mebibyte, 1, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, mebibyte, &count);
    EXPECT_EQ(count, mebibytes);
    EXPECT_EQ(std::ranges::count(bytes, 1), std::ssize(bytes));
  }
  MPI_Type_free(&mebibyte);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace
}  // namespace mullion::test
