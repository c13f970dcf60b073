// MPI's progress rule and its order, for a receive from any source whose rank is blocked in MPI. Ranks 0 and 1 share a
// node, and the last rank is on another, if there are several. A failure here is most often a hang.
#include <numeric>
#include <thread>

#include "test/bindings/blocking_calls.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows neither persistent requests nor freed ones
class Wildcards : public testing::Test {
 protected:
  void SetUp() override {
    if (ranks_in() < 3) GTEST_SKIP() << "needs three ranks";
  }

  // Rank 1 releases rank 0 only once a synchronous send to that has finished.
  void expect_service_during(std::span<const BlockingCall> calls, const std::string& path = {}) const {
    const Comm pair{rank / 2};
    std::optional<Meeting> meeting;
    if (rank < 2) meeting.emplace(pair).path = path;
    for (const int sender : {1, last}) {
      for (const BlockingCall& call : calls) {
        const Comm fresh;
        int value = -1;
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 0) MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, fresh, &request);
        call.make_around(meeting, [&] {
          if (rank == sender) {
            std::this_thread::sleep_for(3ms);
            MPI_Ssend(&rank, 1, MPI_INT, 0, 0, fresh);
            MPI_Send(nullptr, 0, MPI_INT, 1, 1, fresh);
          }
          if (rank == 1) MPI_Recv(nullptr, 0, MPI_INT, sender, 1, fresh, MPI_STATUS_IGNORE);
        });
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT_EQ(value, rank == 0 ? sender : -1);
      }
    }
  }

  // Collective. Rank 0 is blocked in MPI while it has a receive from any source, which no message matches.
  void block_with_wildcard() const {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 99, comm, &request);
    const Comm made_by_mpi;
    if (rank == 0) MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  // The datatype has every other int, and is freed as soon as `call` has had it.
  static void with_gaps(const auto& call) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    MPI_Type_commit(&type);
    call(type);
    MPI_Type_free(&type);
  }

  const Comm comm;
  const int rank = rank_in();
  const int last = ranks_in() - 1;
};

TEST_F(Wildcards, AreServedWhileTheirRankWaitsForAnotherMessage) { expect_service_during(waits_for_messages); }

TEST_F(Wildcards, AreServedInACollectiveOrAConstructor) { expect_service_during(calls_on_communicators); }

TEST_F(Wildcards, AreServedInACallOnAWindow) { expect_service_during(calls_on_a_window); }

TEST_F(Wildcards, AreServedInACallOnAFile) {
  with_shared_file([&](const std::string& path) { expect_service_during(calls_on_a_file, path); });
}

// Those before the blocking call overfill a ring, and some wait for their receives.
TEST_F(Wildcards, MessagesFromBeforeAndAfterABlockingCallKeepTheirOrder) {
  constexpr int messages = 200;
  const auto count_of = [](int i) { return i % 25 == 3 ? 100'000 : 1 + i * 50; };
  std::vector<std::vector<int>> sent;
  std::vector<MPI_Request> sends;
  for (int i = 0; i < messages; ++i) {
    if (i == messages / 2) block_with_wildcard();
    if (rank > 1) continue;
    const std::vector<int>& data = sent.emplace_back(count_of(i), i);
    (i % 7 == 0 ? MPI_Issend : MPI_Isend)(data.data(), count_of(i), MPI_INT, 0, i % 3, comm, &sends.emplace_back());
  }
  std::array<int, 2> next{};
  for (std::vector<int> room(100'000); rank == 0 && next[0] + next[1] < 2 * messages;) {
    MPI_Status probed;
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &probed);
    MPI_Recv(room.data(), 100'000, MPI_INT, probed.MPI_SOURCE, MPI_ANY_TAG, comm, &status);
    const int expected = next.at(static_cast<std::size_t>(status.MPI_SOURCE))++;
    EXPECT_EQ(probed.MPI_TAG, expected % 3);
    EXPECT_EQ(room[static_cast<std::size_t>(count_of(expected) - 1)], expected);
  }
  MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
}

TEST_F(Wildcards, ReceivesFromBeforeABlockingCallKeepTheirOrderThoughTheirRequestsOrTypesAreFreed) {
  const std::array sources{1, 1, MPI_ANY_SOURCE, 1, MPI_ANY_SOURCE};
  std::array<std::array<int, 4>, sources.size()> rooms{};
  std::array<MPI_Request, sources.size()> requests{};
  std::array<MPI_Status, sources.size()> statuses{};
  for (std::size_t i = 0; rank == 0 && i < sources.size(); ++i)
    with_gaps([&](MPI_Datatype type) { MPI_Irecv(rooms[i].data(), 2, type, sources[i], 0, comm, &requests[i]); });
  if (rank == 0) MPI_Request_free(&requests[1]);
  const Comm made_by_mpi;
  for (int i = 1; rank == 1 && i <= std::ssize(sources); ++i)
    MPI_Ssend(std::array{i, -i}.data(), 2, MPI_INT, 0, 0, comm);
  if (rank != 0) return;
  MPI_Waitall(sources.size(), requests.data(), statuses.data());
  for (int i = 0; const auto& room : rooms) {
    ++i;
    EXPECT_EQ(room, (std::array{i, 0, -i, 0}));
  }
  int count = 0;
  MPI_Get_count(statuses.data(), MPI_INT, &count);
  EXPECT_EQ(count, 2);
  EXPECT_EQ(statuses.front().MPI_SOURCE, 1);
}

TEST_F(Wildcards, PersistentRequestsFromBeforeABlockingCallWorkAfterIt) {
  std::array<int, 4> data{};
  MPI_Request request = MPI_REQUEST_NULL;
  with_gaps([&](MPI_Datatype type) {
    if (rank == 0) MPI_Recv_init(data.data(), 2, type, 1, 0, comm, &request);
    if (rank == 1) MPI_Send_init(data.data(), 2, type, 0, 0, comm, &request);
  });
  for (int round = 1; round <= 4; ++round) {
    if (rank == 1) data = {round, 7, -round, 7};
    if (rank == 1) MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (round == 2) block_with_wildcard();
    if (rank != 0) continue;
    MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(data, (std::array{round, 0, -round, 0}));
  }
  if (rank < 2) MPI_Request_free(&request);
}

// Open MPI runs a delete callback in MPI_Comm_free, and MPICH once the communicator's requests are freed too.
TEST_F(Wildcards, PersistentRequestsOutliveTheirCommunicatorAndDelayNoCallback) {
  MPI_Comm brief = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &brief);
  int key = MPI_KEYVAL_INVALID;
  int deletions = 0;
  const auto note_deletion = [](MPI_Comm, int, void* count, void*) { return ++*static_cast<int*>(count), MPI_SUCCESS; };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, nullptr);
  MPI_Comm_set_attr(brief, key, &deletions);
  int value = rank;
  MPI_Request request = MPI_REQUEST_NULL;
  rank == 0 ? MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, brief, &request)
            : MPI_Ssend_init(&value, 1, MPI_INT, 0, 0, brief, &request);
  MPI_Comm_free(&brief);
#ifdef OPEN_MPI
  EXPECT_EQ(deletions, 1);
#endif
  int sum = 0;
  for (int round = 0; round < (rank == 0 ? 2 * last : 2); ++round, sum += value)
    MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(sum, rank == 0 ? last * (last + 1) : 2 * rank);
  MPI_Request_free(&request);
  MPI_Comm_free_keyval(&key);
  EXPECT_EQ(deletions, 1);
}

TEST_F(Wildcards, MatchAReadySend) {
  std::array<int, 2> values{};
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  for (std::size_t i = 0; rank == 0 && i < 2; ++i)
    MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[i]);
  MPI_Barrier(comm);
  if (rank == last)
    MPI_Rsend(&rank, 1, MPI_INT, 0, 0, comm), MPI_Irsend(&rank, 1, MPI_INT, 0, 0, comm, requests.data());
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  EXPECT_EQ(values[0] + values[1], rank == 0 ? 2 * last : 0);
}

TEST_F(Wildcards, AreServedWhileTheirRankPollsForAPartition) {
#if MPI_VERSION >= 4
  int value = -1;
  int part = rank;
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (rank == 0) {
    MPI_Precv_init(&part, 1, 1, MPI_INT, last, 1, comm, MPI_INFO_NULL, &requests[1]), MPI_Start(&requests[1]);
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, requests.data());
    for (int has_arrived = 0; has_arrived == 0; sched_yield()) MPI_Parrived(requests[1], 0, &has_arrived);
  } else if (rank == last) {
    MPI_Psend_init(&part, 1, 1, MPI_INT, 0, 1, comm, MPI_INFO_NULL, &requests[1]), MPI_Start(&requests[1]);
    std::this_thread::sleep_for(10ms);
    MPI_Ssend(&rank, 1, MPI_INT, 0, 0, comm);
    MPI_Pready(0, requests[1]);
  }
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  if (requests[1] != MPI_REQUEST_NULL) MPI_Request_free(&requests[1]);
  EXPECT_EQ(value + part, rank == 0 ? 2 * last : rank - 1);
#else
  GTEST_SKIP() << "needs MPI-4";
#endif
}

TEST_F(Wildcards, AnExchangeWorksAfterOnlyOneEndWasBlocked) {
  block_with_wildcard();
  int value = rank;
  if (rank > 1) return;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  EXPECT_EQ(value, 1 - rank);
}

// Each thread has a tag, and gets its messages by a blocking probe, a blocking receive or a request.
TEST_F(Wildcards, OtherThreadsKeepTheirOrderWhileOneIsBlocked) {
  if (!has_threads()) GTEST_SKIP() << "needs MPI_THREAD_MULTIPLE";
  constexpr int messages = 300;
  const auto receive = [&](int tag) {
    std::vector<int> next(static_cast<std::size_t>(ranks_in()));
    for (int i = 0, value = -1; i < messages * last; ++i) {
      MPI_Status status{};
      MPI_Request request = MPI_REQUEST_NULL;
      status.MPI_SOURCE = tag == 3 ? 1 + i % last : MPI_ANY_SOURCE;
      if (tag == 0) MPI_Probe(MPI_ANY_SOURCE, tag, comm, &status);
      if (tag == 2) MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, &request), MPI_Wait(&request, &status);
      if (tag != 2) MPI_Recv(&value, 1, MPI_INT, status.MPI_SOURCE, tag, comm, &status);
      EXPECT_EQ(value, next.at(static_cast<std::size_t>(status.MPI_SOURCE))++) << "with tag " << tag;
    }
  };
  const auto send = [&](int tag) {
    for (int i = 0; i < messages; ++i) {
      MPI_Send(&i, 1, MPI_INT, 0, tag, comm);
      if (i % 10 == 0) std::this_thread::sleep_for(1ms);
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int tag = 0; tag < 4; ++tag) threads.emplace_back([&, tag] { rank == 0 ? receive(tag) : send(tag); });
  std::this_thread::sleep_for(5ms);
  block_with_wildcard();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace
}  // namespace mullion::test
