#pragma once

#include <sched.h>

#include <array>
#include <optional>

#include "test/bindings/mpi_calls.hpp"
#include "test/support/scratch_file.hpp"

// The calls in which a rank may be blocked, for the tests of MPI's progress rule.
namespace mullion::test {

// What ranks 0 and 1 block on. Nothing here shares a communicator with what is pending.
struct Meeting {
  explicit Meeting(MPI_Comm both) : pair(both), peer(1 - rank_in(both)) {
    MPI_Comm_group(pair, &group);
    MPI_Group_incl(group, 1, &peer, &only_peer);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, pair, peer, 1, &bridge);
    PMPI_Comm_dup(pair, &unseen);
  }
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;
  ~Meeting() {
    MPI_Comm_free(&unseen);
    MPI_Comm_free(&bridge);
    MPI_Group_free(&only_peer);
    MPI_Group_free(&group);
  }

  void send() { MPI_Send(&word, 1, MPI_INT, peer, 0, pair); }
  void receive() { MPI_Recv(&word, 1, MPI_INT, peer, 0, pair, MPI_STATUS_IGNORE); }

  MPI_Request* posted_receive() {
    MPI_Irecv(&word, 1, MPI_INT, peer, 0, pair, &request);
    return &request;
  }

  template <class Poll>
  void poll(Poll once) {
    for (int flag = 0; flag == 0; sched_yield()) once(&flag);
  }

  MPI_Comm pair;
  int peer;
  MPI_Group group = MPI_GROUP_NULL, only_peer = MPI_GROUP_NULL;
  MPI_Comm bridge = MPI_COMM_NULL, unseen = MPI_COMM_NULL, made = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_File file = MPI_FILE_NULL;
  std::string path;
  std::vector<char> long_message = std::vector<char>(1'000'000);
  int word = 0, index = 0;
};

// Rank 0 cannot return from `blocked` before rank 1 has called `answer`, or `blocked` too if there is no answer.
struct BlockingCall {
  const char* name;
  void (*blocked)(Meeting&);
  void (*answer)(Meeting&) = nullptr;

  // On rank 0 `pending` comes after the call, and on rank 1 before its answer.
  void make_around(std::optional<Meeting>& meeting, const auto& pending) const {
    SCOPED_TRACE(name);
    if (rank_in() == 0 && meeting) blocked(*meeting);
    pending();
    if (rank_in() == 1 && meeting) (answer != nullptr ? answer : blocked)(*meeting);
    if (meeting && meeting->made != MPI_COMM_NULL) MPI_Comm_free(&meeting->made);
  }
};

inline void answer_by_send(Meeting& m) { m.send(); }

inline const auto waits_for_messages = std::to_array<BlockingCall>({
    {"MPI_Recv", [](Meeting& m) { m.receive(); }, answer_by_send},
    {"MPI_Ssend", [](Meeting& m) { MPI_Ssend(&m.word, 1, MPI_INT, m.peer, 0, m.pair); },
     [](Meeting& m) { m.receive(); }},
    {"MPI_Sendrecv",
     [](Meeting& m) {
       MPI_Sendrecv(&m.index, 1, MPI_INT, m.peer, 0, &m.word, 1, MPI_INT, m.peer, 0, m.pair, MPI_STATUS_IGNORE);
     }},
    {"MPI_Probe",
     [](Meeting& m) {
       MPI_Probe(m.peer, 0, m.pair, MPI_STATUS_IGNORE);
       m.receive();
     },
     answer_by_send},
    {"MPI_Mprobe",
     [](Meeting& m) {
       MPI_Message message = MPI_MESSAGE_NULL;
       MPI_Mprobe(m.peer, 0, m.pair, &message, MPI_STATUS_IGNORE);
       MPI_Mrecv(&m.word, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
     },
     answer_by_send},
    {"MPI_Recv on a communicator that was made by a PMPI_ name",
     [](Meeting& m) { MPI_Recv(nullptr, 0, MPI_INT, m.peer, 0, m.unseen, MPI_STATUS_IGNORE); },
     [](Meeting& m) { MPI_Send(nullptr, 0, MPI_INT, m.peer, 0, m.unseen); }},
    {"MPI_Probe on an intercommunicator",
     [](Meeting& m) {
       MPI_Probe(0, 0, m.bridge, MPI_STATUS_IGNORE);
       MPI_Recv(nullptr, 0, MPI_INT, 0, 0, m.bridge, MPI_STATUS_IGNORE);
     },
     [](Meeting& m) { MPI_Send(nullptr, 0, MPI_INT, 0, 0, m.bridge); }},
    {"MPI_Buffer_detach",
     [](Meeting& m) {
       std::vector<char> attached(2 * m.long_message.size());
       void* address = nullptr;
       MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
       MPI_Bsend(m.long_message.data(), static_cast<int>(m.long_message.size()), MPI_CHAR, 0, 0, m.bridge);
       MPI_Buffer_detach(static_cast<void*>(&address), &m.index);
     },
     [](Meeting& m) {
       MPI_Recv(m.long_message.data(), static_cast<int>(m.long_message.size()), MPI_CHAR, 0, 0, m.bridge,
                MPI_STATUS_IGNORE);
     }},
    {"MPI_Wait", [](Meeting& m) { MPI_Wait(m.posted_receive(), MPI_STATUS_IGNORE); }, answer_by_send},
    {"MPI_Waitall", [](Meeting& m) { MPI_Waitall(1, m.posted_receive(), MPI_STATUSES_IGNORE); }, answer_by_send},
    {"MPI_Waitany", [](Meeting& m) { MPI_Waitany(1, m.posted_receive(), &m.index, MPI_STATUS_IGNORE); },
     answer_by_send},
    {"MPI_Waitsome",
     [](Meeting& m) {
       int count = 0;
       MPI_Waitsome(1, m.posted_receive(), &count, &m.index, MPI_STATUSES_IGNORE);
     },
     answer_by_send},
    {"MPI_Iprobe",
     [](Meeting& m) {
       m.poll([&](int* flag) { MPI_Iprobe(m.peer, 0, m.pair, flag, MPI_STATUS_IGNORE); });
       m.receive();
     },
     answer_by_send},
    {"MPI_Test",
     [](Meeting& m) {
       m.poll([request = m.posted_receive()](int* flag) { MPI_Test(request, flag, MPI_STATUS_IGNORE); });
     },
     answer_by_send},
});

inline const auto calls_on_communicators = std::to_array<BlockingCall>({
    {"MPI_Comm_split", [](Meeting& m) { MPI_Comm_split(m.pair, 0, 0, &m.made); }},
    {"MPI_Comm_dup", [](Meeting& m) { MPI_Comm_dup(m.pair, &m.made); }},
    {"MPI_Comm_create_group", [](Meeting& m) { MPI_Comm_create_group(m.pair, m.group, 2, &m.made); }},
    {"MPI_Intercomm_create", [](Meeting& m) { MPI_Intercomm_create(MPI_COMM_SELF, 0, m.pair, m.peer, 3, &m.made); }},
    {"MPI_Intercomm_merge", [](Meeting& m) { MPI_Intercomm_merge(m.bridge, m.peer, &m.made); }},
    {"MPI_Barrier", [](Meeting& m) { MPI_Barrier(m.pair); }},
    {"PMPI_Barrier", [](Meeting& m) { PMPI_Barrier(m.pair); }},
    {"MPI_Allreduce on an intercommunicator",
     [](Meeting& m) { MPI_Allreduce(&m.index, &m.word, 1, MPI_INT, MPI_MAX, m.bridge); }},
});

// In these two tables, each row needs those before it.
inline const auto calls_on_a_window = std::to_array<BlockingCall>({
    {"MPI_Win_create", [](Meeting& m) { MPI_Win_create(&m.word, sizeof m.word, 1, MPI_INFO_NULL, m.pair, &m.window); }},
    {"MPI_Win_fence",
     [](Meeting& m) {
       MPI_Win_fence(0, m.window);
       MPI_Win_fence(MPI_MODE_NOSUCCEED, m.window);
     }},
    {"MPI_Win_wait",
     [](Meeting& m) {
       MPI_Win_post(m.only_peer, 0, m.window);
       MPI_Win_wait(m.window);
     },
     [](Meeting& m) {
       MPI_Win_start(m.only_peer, 0, m.window);
       MPI_Win_complete(m.window);
     }},
    {"MPI_Recv, until rank 1 holds a lock", [](Meeting& m) { m.receive(); },
     [](Meeting& m) {
       MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, m.window);
       m.send();
     }},
    {"MPI_Win_lock",
     [](Meeting& m) {
       MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, m.window);
       MPI_Get(&m.index, 1, MPI_INT, 1, 0, 1, MPI_INT, m.window);
       MPI_Win_unlock(1, m.window);
     },
     [](Meeting& m) { MPI_Win_unlock(1, m.window); }},
    {"MPI_Win_free", [](Meeting& m) { MPI_Win_free(&m.window); }},
});

inline const auto calls_on_a_file = std::to_array<BlockingCall>({
    {"MPI_File_open",
     [](Meeting& m) {
       EXPECT_EQ(MPI_File_open(m.pair, m.path.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &m.file), MPI_SUCCESS);
     }},
    {"MPI_File_write_all",
     [](Meeting& m) { EXPECT_EQ(MPI_File_write_all(m.file, &m.word, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_SUCCESS); }},
    {"MPI_File_close", [](Meeting& m) { EXPECT_EQ(MPI_File_close(&m.file), MPI_SUCCESS); }},
});

/// Collective. Calls `test(path)` with an empty file that all ranks of a machine see.
void with_shared_file(const auto& test) {
  int owner = getpid();
  MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string path = testing::TempDir() + "mullion_progress_" + std::to_string(owner);
  std::optional<ScratchFile> file;
  if (rank_in() == 0) file.emplace(path, "");
  meet();
  test(path);
  meet();
}

}  // namespace mullion::test
