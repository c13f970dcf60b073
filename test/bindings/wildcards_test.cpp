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

TEST_F(Wildcards, AnExchangeWorksAfterOnlyOneEndWasBlocked) {
  block_with_wildcard();
  int value = rank;
  if (rank > 1) return;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  EXPECT_EQ(value, 1 - rank);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace
}  // namespace mullion::test
