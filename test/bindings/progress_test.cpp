// MPI's progress rule, for nonblocking and persistent collectives. A failure here is most often a hang.
#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <optional>
#include <thread>

#include "test/bindings/blocking_calls.hpp"
#include "test/differential/persistent_names.hpp"

namespace mullion::test {
namespace {

constexpr int ints_in_a_mebibyte = 1 << 18;

// An allreduce that can be run again and again, each time with other numbers.
class RepeatedSum {
 public:
  RepeatedSum(MPI_Comm comm, bool is_persistent, int count)
      : comm_(comm),
        is_persistent_(is_persistent && HAS_PERSISTENT_COLLECTIVES),
        own_(static_cast<std::size_t>(count)),
        sums_(own_) {
#if HAS_PERSISTENT_COLLECTIVES
    if (is_persistent_)
      PERSISTENT(Allreduce)(own_.data(), sums_.data(), count, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request_);
#endif
  }
  RepeatedSum(const RepeatedSum&) = delete;
  RepeatedSum& operator=(const RepeatedSum&) = delete;
  ~RepeatedSum() {
    if (is_persistent_) MPI_Request_free(&request_);
  }

  void start(int value) {
    value_ = value;
    std::ranges::fill(own_, value);
    if (is_persistent_) {
      MPI_Start(&request_);
    } else {
      MPI_Iallreduce(own_.data(), sums_.data(), static_cast<int>(own_.size()), MPI_INT, MPI_SUM, comm_, &request_);
    }
  }

  void wait_and_check() {
    EXPECT_EQ(MPI_Wait(&request_, MPI_STATUS_IGNORE), MPI_SUCCESS);
    const int expected = value_ * ranks_in(comm_);
    EXPECT_EQ(sums_.front(), expected);
    EXPECT_TRUE(std::equal(sums_.begin() + 1, sums_.end(), sums_.begin())) << "the sums differ";
  }

 private:
  MPI_Comm comm_;
  bool is_persistent_;
  std::vector<int> own_, sums_;
  int value_ = 0;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

class Progress : public testing::Test {
 protected:
  void SetUp() override {
    if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  }

  // Every rank but 0 waits for the sum at once, and rank 1 releases rank 0 only after that.
  static void expect_service_during(std::span<const BlockingCall> calls, const std::string& path = {}) {
    const Comm pair{rank_in() / 2};
    std::optional<Meeting> meeting;
    if (rank_in() < 2) meeting.emplace(pair).path = path;
    for (const bool is_persistent : {false, true}) {
      for (const bool is_on_world : {true, false}) {
        MPI_Comm comm = MPI_COMM_WORLD;
        if (!is_on_world) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        SCOPED_TRACE(std::string{is_persistent ? "persistent" : "nonblocking"} +
                     (is_on_world ? "" : ", on a duplicate"));
        block_in_each(calls, RepeatedSum{comm, is_persistent, ints_in_a_mebibyte}, meeting);
        if (!is_on_world) MPI_Comm_free(&comm);
      }
    }
  }

 private:
  static void block_in_each(std::span<const BlockingCall> calls, RepeatedSum&& sum, std::optional<Meeting>& meeting) {
    for (int value = 0; const BlockingCall& call : calls) {
      sum.start(++value);
      call.make_around(meeting, [&] { sum.wait_and_check(); });
    }
  }
};

TEST_F(Progress, ARankThatWaitsForAMessageServesItsPeers) { expect_service_during(waits_for_messages); }

TEST_F(Progress, ARankInACollectiveOrAConstructorServesItsPeers) { expect_service_during(calls_on_communicators); }

TEST_F(Progress, ARankInACallOnAWindowServesItsPeers) {
  if (spans_nodes()) GTEST_SKIP() << "across nodes, Open MPI 4.1 makes no window without a flag";
#if MPICH_NUMVERSION / 10000000 == 4
  Dl_info found{};
  dladdr(dlsym(RTLD_DEFAULT, "MPI_Iallreduce"), &found);
  if (std::string_view{found.dli_fname}.find("libmullion") == std::string_view::npos) {
    GTEST_SKIP() << "MPICH 4.0 does not advance its own collectives in MPI_Win_wait";
  }
#endif
  expect_service_during(calls_on_a_window);
}

TEST_F(Progress, ARankInACallOnAFileServesItsPeers) {
  if (spans_nodes()) GTEST_SKIP() << "nodes need not share a folder";
  with_shared_file([](const std::string& path) { expect_service_during(calls_on_a_file, path); });
}

// Each rank but 0 sends only once its write has finished, which needs rank 0's part.
TEST_F(Progress, AFilesRequestGoesOnBesideAReceiveInEveryWayOfCompletingBoth) {
  if (spans_nodes()) GTEST_SKIP() << "nodes need not share a folder";
  using Requests = std::array<MPI_Request, 2>;
  const auto ways = std::to_array<void (*)(Requests&)>({
      [](Requests& both) { MPI_Waitall(2, both.data(), MPI_STATUSES_IGNORE); },
      [](Requests& both) { MPI_Waitall(1, both.data(), MPI_STATUSES_IGNORE), MPI_Wait(&both[1], MPI_STATUS_IGNORE); },
      [](Requests& both) {
        for (int done = 0; done == 0; sched_yield()) MPI_Testall(2, both.data(), &done, MPI_STATUSES_IGNORE);
      },
      [](Requests& both) {
        for (int index = 0; index != MPI_UNDEFINED;) MPI_Waitany(2, both.data(), &index, MPI_STATUS_IGNORE);
      },
      [](Requests& both) {
        std::array<int, 2> indices{};
        for (int done = 0; done != MPI_UNDEFINED;)
          MPI_Waitsome(2, both.data(), &done, indices.data(), MPI_STATUSES_IGNORE);
      },
  });
  with_shared_file([&](const std::string& path) {
    MPI_File file = MPI_FILE_NULL;
    MPI_Datatype every_ranks = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, ranks_in() * MPI_Aint{sizeof(int)}, &every_ranks);
    MPI_Type_commit(&every_ranks);
    MPI_File_open(MPI_COMM_WORLD, path.c_str(), MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, rank_in() * MPI_Offset{sizeof(int)}, MPI_INT, every_ranks, "native", MPI_INFO_NULL);
    for (int value = rank_in(); const auto complete : ways) {
      const std::vector<int> written(1000, value += 100);
      std::vector<int> read(written.size());
      Requests requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
      MPI_File_iwrite_at_all(file, 0, written.data(), 1000, MPI_INT, requests.data());
      if (rank_in() == 0) MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
      complete(requests);
      if (rank_in() == 1) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
      MPI_File_read_at_all(file, 0, read.data(), 1000, MPI_INT, MPI_STATUS_IGNORE);
      EXPECT_EQ(read, written);
    }
    MPI_File_close(&file);
    MPI_Type_free(&every_ranks);
  });
}

TEST_F(Progress, StartingTheFirstBarrierOfACommunicatorWaitsForNobody) {
  const Comm comm;
  int started = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() > 0) MPI_Recv(&started, 1, MPI_INT, rank_in() - 1, 0, comm, MPI_STATUS_IGNORE);
  MPI_Ibarrier(comm, &request);
  ++started;
  if (started < ranks_in()) {
    int is_complete = 0;
    MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE);
    EXPECT_EQ(is_complete, 0) << "the next rank has not started";
    MPI_Send(&started, 1, MPI_INT, rank_in() + 1, 0, comm);
  }
  EXPECT_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
  EXPECT_EQ(started, rank_in() + 1);
}

// Each rank starts all its calls before the next starts any, and then blocks in MPI until the last has completed them.
void sum_in_turn(MPI_Comm comm, int calls) {
  std::deque<RepeatedSum> sums;
  const bool is_last = rank_in() + 1 == ranks_in();
  if (rank_in() > 0) MPI_Recv(nullptr, 0, MPI_INT, rank_in() - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int call = 0; call < calls; ++call) sums.emplace_back(comm, false, call % 10 == 0 ? 5000 : 1).start(call);
  if (!is_last) MPI_Send(nullptr, 0, MPI_INT, rank_in() + 1, 0, MPI_COMM_WORLD);
  if (!is_last) MPI_Recv(nullptr, 0, MPI_INT, rank_in() + 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (; !sums.empty(); sums.pop_back()) sums.back().wait_and_check();
  if (rank_in() > 0) MPI_Send(nullptr, 0, MPI_INT, rank_in() - 1, 0, MPI_COMM_WORLD);
}

int shared_mappings() {
  std::ifstream maps{"/proc/self/maps"};
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find("memfd:mullion") != std::string::npos ? 1 : 0;
  return count;
}

TEST_F(Progress, NonblockingCallsAloneEarnATeamAndNoStartWaitsForIt) {
  if (ranks_in() == 1 || spans_nodes()) GTEST_SKIP() << "the drop-in takes these calls among the ranks of one node";
  int with_team = 0;
  {
    const Comm comm;
    sum_in_turn(comm, 120);
    EXPECT_TRUE(gives_right_result(comm, {Collective::allreduce, 3}));
    sum_in_turn(comm, 3);
    with_team = shared_mappings();
  }
  EXPECT_EQ(shared_mappings(), with_team - 1);
}

TEST_F(Progress, CallsGoOnIfOneRankHasNoRoomForAnotherTeam) {
  if (ranks_in() != 3 || spans_nodes()) GTEST_SKIP() << "needs three ranks on one node";
  std::deque<Comm> pairs;
  for (int made = 0; made < 16; ++made) earn_a_team(pairs.emplace_back(rank_in() / 2));
  const Comm comm;
  sum_in_turn(comm, 120);
  EXPECT_TRUE(gives_right_result(comm, {Collective::allreduce, 3}));
}

TEST_F(Progress, PersistentSumsOfEqualShapeMayStartInOppositeOrders) {
  if (HAS_PERSISTENT_COLLECTIVES == 0) GTEST_SKIP() << "this MPI has no persistent collectives";
  RepeatedSum ones{MPI_COMM_WORLD, true, 1};
  RepeatedSum hundreds{MPI_COMM_WORLD, true, 1};
  for (int round = 0; round < 2; ++round) {
    const bool ones_are_first = (rank_in() + round) % 2 == 0;
    if (ones_are_first) ones.start(1);
    hundreds.start(100);
    if (!ones_are_first) ones.start(1);
    ones.wait_and_check();
    hundreds.wait_and_check();
  }
}

// A rank joins the barrier once its synchronous sends have been received, so the barrier ends only after all have.
TEST_F(Progress, ABarrierAfterSynchronousSendsCompletesOnlyOnceAllAreReceived) {
  const Comm comm;
  for (int round = 0; round < 4; ++round) {
    const auto sends = [round](int from, int to) { return (from + 2 * to + round) % 3 != 0; };
    std::vector<MPI_Request> requests;
    std::vector<int> expected;
    for (int peer = 0; peer < ranks_in(); ++peer) {
      if (sends(rank_in(), peer)) MPI_Issend(nullptr, 0, MPI_INT, peer, round, comm, &requests.emplace_back());
      if (sends(peer, rank_in())) expected.push_back(peer);
    }
    std::vector<int> senders;
    MPI_Request barrier = MPI_REQUEST_NULL;
    for (int is_over = 0; is_over == 0; sched_yield()) {
      int flag = 0;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, round, comm, &flag, &status);
      if (flag != 0) MPI_Recv(nullptr, 0, MPI_INT, senders.emplace_back(status.MPI_SOURCE), round, comm, &status);
      if (barrier != MPI_REQUEST_NULL) {
        MPI_Test(&barrier, &is_over, MPI_STATUS_IGNORE);
      } else {
        MPI_Testall(static_cast<int>(requests.size()), requests.data(), &flag, MPI_STATUSES_IGNORE);
        if (flag != 0) MPI_Ibarrier(comm, &barrier);
      }
    }
    std::ranges::sort(senders);
    EXPECT_EQ(senders, expected) << "in round " << round;
  }
}

TEST_F(Progress, ThreadsRunCollectivesOnCommunicatorsOfTheirOwn) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  const std::array<Comm, 3> comms;
  std::vector<std::jthread> threads;
  threads.reserve(comms.size());
  for (const Comm& comm : comms) {
    threads.emplace_back([&comm, base = 1000 * static_cast<int>(threads.size())] {
      RepeatedSum persistent{comm, true, 20'000};
      RepeatedSum nonblocking{comm, false, 3};
      for (int round = 1; round <= 5; ++round) {
        persistent.start(base + round);
        nonblocking.start(base - round);
        nonblocking.wait_and_check();
        persistent.wait_and_check();
      }
    });
  }
}

TEST_F(Progress, ThreadsCompleteWhatOthersStarted) {
  if (!has_threads()) GTEST_SKIP() << "needs --threads";
  const Comm comm;
  for (const bool is_persistent : {false, true}) {
    RepeatedSum sum{comm, is_persistent, ints_in_a_mebibyte};
    std::thread{[&] { sum.start(1); }}.join();
    sum.wait_and_check();
    sum.start(2);
    std::thread{[&] { sum.wait_and_check(); }}.join();
  }
}

}  // namespace
}  // namespace mullion::test
