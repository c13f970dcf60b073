// Collectives and messages on memory from MPI_Alloc_mem, which under a setting the peers read in place.
#include <numeric>

#include "test/bindings/windows/support.hpp"

namespace mullion::test {
namespace {

class MemoryFromMpi {
 public:
  explicit MemoryFromMpi(std::size_t count) {
    Word* start = nullptr;
    MPI_Alloc_mem(static_cast<MPI_Aint>(count * sizeof(Word)), MPI_INFO_NULL, static_cast<void*>(&start));
    words = {start, count};
  }
  MemoryFromMpi(const MemoryFromMpi&) = delete;
  MemoryFromMpi& operator=(const MemoryFromMpi&) = delete;
  ~MemoryFromMpi() { MPI_Free_mem(words.data()); }

  std::span<Word> words;
};

using WindowsMemory = Windows;

TEST_F(WindowsMemory, ServesCollectivesOnSomeRanksOrAll) {
  constexpr int count = 30001;
  const Comm reversed{0, -rank};
  earn_a_team(reversed);
  const MemoryFromMpi memory{Model::words_needed(count, ranks)};
  int turn = 0;
  for (MPI_Comm comm : {MPI_COMM_WORLD, static_cast<MPI_Comm>(reversed)}) {
    for (const Collective collective : all_collectives) {
      const Case call{collective, count, ++turn % ranks, collective == Collective::broadcast || turn % 4 == 0};
      const Model model{call, rank_in(comm), ranks, turn % 3 == 0 && rank == 0 ? std::span<Word>{} : memory.words};
      EXPECT_EQ(call_mpi(comm, call, {model.input().data(), count, MPI_UINT32_T},
                         {model.output().data(), count, MPI_UINT32_T}),
                MPI_SUCCESS);
      EXPECT_TRUE(model.is_right());
    }
  }
}

// The receive is posted before the message comes, and then after.
TEST_F(WindowsMemory, ServesLongMessagesIntoAnyDatatype) {
  constexpr int count = 100'001;
  const MemoryFromMpi memory{count};
  const OwnType every_other = OwnType::vector(count, 1, 2, MPI_UINT32_T);
  for (const bool is_expected : {true, false}) {
    std::iota(memory.words.begin(), memory.words.end(), static_cast<Word>(rank));
    std::vector<Word> received(2 * count, 7);
    std::array<MPI_Request, 2> requests{};
    if (is_expected) MPI_Irecv(received.data(), 1, every_other, left, 0, MPI_COMM_WORLD, requests.data());
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Isend(memory.words.data(), count, MPI_UINT32_T, right, 0, MPI_COMM_WORLD, &requests[1]);
    if (!is_expected) MPI_Probe(left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!is_expected) MPI_Irecv(received.data(), 1, every_other, left, 0, MPI_COMM_WORLD, requests.data());
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    std::ranges::fill(memory.words, 0);
    MPI_Wait(requests.data(), MPI_STATUS_IGNORE);
    for (std::size_t i = 0; i < received.size(); ++i)
      ASSERT_EQ(received[i], i % 2 == 0 ? detail::at(left) + i / 2 : 7) << i;
  }
}

// The send cannot be cancelled, but its wait must return, and its buffer is then the program's.
TEST_F(WindowsMemory, MayChangeOnceAnAnnouncedSendHasBeenLetGo) {
  if (ranks == 1 || spans_nodes()) GTEST_SKIP() << "it needs a message that is the drop-in's";
  constexpr int count = 100'001;
  const MemoryFromMpi memory{count};
  std::ranges::fill(memory.words, rank == 0 ? 5 : 0);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(memory.words.data(), count, MPI_UINT32_T, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    std::ranges::fill(memory.words, 0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(memory.words.data(), count, MPI_UINT32_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  EXPECT_EQ(std::ranges::count(memory.words, 5), rank == 1 ? count : 0);
}

}  // namespace
}  // namespace mullion::test
