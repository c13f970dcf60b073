// The drop-in in a program that links the GPU's runtime, and nothing of mullion::gpu.
#include <array>

#include "test/bindings/mpi_calls.hpp"
#include "test/gpu/memory.hpp"

namespace mullion::test {
namespace {

using DropInOnDevice = NeedsGpu;

TEST_F(DropInOnDevice, TakesDevicePointersOnSomeRanksOrAll) {
  int turn = 0;
  for (const Collective collective : all_collectives) {
    for (const std::size_t count : {0U, 1U, 3000U, 70001U}) {
      for (const bool in_place : {false, true}) {
        if (in_place && collective == Collective::reduce_scatter && count > 3000) continue;  // MPI may spoil the rest
        const Case call{collective, count, ++turn % ranks_in(), in_place || collective == Collective::broadcast};
        Model model{call, rank_in(), ranks_in()};
        const auto run = [&] {
          const auto typed = [&](std::span<Word> words) {
            return Typed{words.data(), static_cast<int>(count), MPI_UINT32_T};
          };
          EXPECT_EQ(call_mpi(MPI_COMM_WORLD, call, typed(model.input()), typed(model.output())), MPI_SUCCESS);
        };
        const bool is_on_host = turn % 3 == rank_in() % 2;
        const int forwarded = forwarded_by([&] {
          if (is_on_host) run();
          EXPECT_TRUE(is_on_host ? model.is_right() : is_right_on_device(model, run));
        });
        EXPECT_TRUE(forwarded == 0 || count > 3000);
      }
    }
  }
}

// Across nodes they are forwarded.
TEST_F(DropInOnDevice, TakesThemInTheVForms) {
  for (const Collective collective : v_forms) {
    for (const bool in_place : {false, true}) {
      const Case call{collective, 900, 0, in_place};
      Model model{call, rank_in(), ranks_in()};
      EXPECT_TRUE(is_right_on_device(model, [&] { call_v_form(MPI_COMM_WORLD, call, model); }));
    }
  }
}

TEST_F(DropInOnDevice, KeepsTheGapsOfADerivedType) {
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  MPI_Type_vector(3, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  const int own = rank_in();
  const OnDevice<int> data{6, own};
  EXPECT_EQ(forwarded_by([&] { MPI_Bcast(data.data() + 1, 1, every_other, 0, MPI_COMM_WORLD); }), 0);
  EXPECT_THAT(data.values(), testing::ElementsAre(own, 0, own, 0, own, 0));
  MPI_Type_free(&every_other);
}

// Rank r sends r + 1 everywhere, in runs that straddle the slots' ends. Only the odd ranks send with gaps.
TEST_F(DropInOnDevice, StreamsADerivedTypeOfSeveralSlots) {
  constexpr int length = 999;
  constexpr int runs = 70;
  constexpr int extent = runs * (length + 1) - 1;
  MPI_Datatype gapped = MPI_DATATYPE_NULL;
  MPI_Type_vector(runs, length, length + 1, MPI_INT, &gapped);
  MPI_Type_commit(&gapped);
  const auto ints = static_cast<std::size_t>(extent) * static_cast<std::size_t>(ranks_in());
  const OnDevice<int> sent{ints, rank_in() + 1};
  const OnDevice<int> received{ints, -1};
  const bool has_gaps = rank_in() % 2 == 1;
  MPI_Alltoall(sent.data(), has_gaps ? 1 : runs * length, has_gaps ? gapped : MPI_INT, received.data(), 1, gapped,
               MPI_COMM_WORLD);
  for (int i = 0; const int value : received.values()) {
    ASSERT_EQ(value, i % extent % (length + 1) == length ? -1 : i / extent + 1) << i;
    ++i;
  }
  MPI_Type_free(&gapped);
}

// The allocation ends where the last pair's index does.
TEST_F(DropInOnDevice, KeepsThePaddingOfPairs) {
  const int own = rank_in();
  const OnDevice<int> pairs{std::vector{0, 0, own, 100 + own, 0, 0, own}};
  EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, pairs.data(), 2, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD), MPI_SUCCESS);
  EXPECT_THAT(pairs.values(), testing::ElementsAre(0, 0, 0, 100 + own, 0, 0, 0));
}

// The blocks are two allocations, and what lies between them is not the program's.
TEST_F(DropInOnDevice, ReadsNothingBetweenTheBlocksOfADerivedType) {
  const std::array<OnDevice<int>, 2> blocks{OnDevice<int>{3, rank_in()}, OnDevice<int>{3, rank_in() + 10}};
  const std::array<int, 2> lengths{3, 3};
  const std::array<MPI_Aint, 2> offsets{
      0, reinterpret_cast<MPI_Aint>(blocks[1].data()) - reinterpret_cast<MPI_Aint>(blocks[0].data())};
  MPI_Datatype both = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(2, lengths.data(), offsets.data(), MPI_INT, &both);
  MPI_Type_commit(&both);
  EXPECT_EQ(MPI_Bcast(blocks[0].data(), 1, both, 0, MPI_COMM_WORLD), MPI_SUCCESS);
  EXPECT_THAT(blocks[0].values(), testing::Each(0));
  EXPECT_THAT(blocks[1].values(), testing::Each(10));
  MPI_Type_free(&both);
}

TEST_F(DropInOnDevice, ForwardsCopiesToAnMpiThatKnowsNoGpu) {
  const OnDevice<char> total{1, 1};
  EXPECT_EQ(forwarded_by([&] { add_chars(total.data()); }), 1);
  EXPECT_EQ(total.values()[0], ranks_in());
}

TEST_F(DropInOnDevice, ForwardsCopiesOnAnIntercommunicator) {
  if (ranks_in() == 1) GTEST_SKIP() << "it needs two ranks";
  const bool is_alone = rank_in() == 0;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, is_alone ? 0 : 1, 0, &group);
  MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, is_alone ? 1 : 0, 0, &between);
  const OnDevice<int> own{1, rank_in() + 1};
  const OnDevice<int> theirs{is_alone ? static_cast<std::size_t>(ranks_in() - 1) : 1};
  MPI_Allgather(own.data(), 1, MPI_INT, theirs.data(), 1, MPI_INT, between);
  EXPECT_EQ(theirs.values().back(), is_alone ? ranks_in() : 1);
  const int root = is_alone ? 0 : rank_in() == 1 ? MPI_ROOT : MPI_PROC_NULL;
  MPI_Bcast(own.data(), 1, MPI_INT, root, between);
  EXPECT_EQ(own.values()[0], is_alone ? 2 : rank_in() + 1);
  MPI_Comm_free(&between);
  MPI_Comm_free(&group);
}

// Run with MULLION_GPU_AWARE_MPI=on.
TEST(DropInOverAnAwareMpi, KeepsLargeReductionsForTheSinglePassAndForwardsOtherLargeCalls) {
  constexpr int count = 100000;
  if (!has_gpu()) GTEST_SKIP() << "this machine has no GPU";
  const OnDevice<int> data{count, 1};
  EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }),
            0);
  std::vector<int> sums = data.values();
  EXPECT_EQ(forwarded_by([&] { MPI_Bcast(sums.data(), count, MPI_INT, 0, MPI_COMM_WORLD); }), 1);
  EXPECT_THAT(sums, testing::Each(ranks_in()));
}

// Run on nodes of several ranks.
TEST(DropInOnNodes, KeepsALargeAllreduceForEachNodesGpus) {
  constexpr int count = 100000;
  if (!has_gpu()) GTEST_SKIP() << "this machine has no GPU";
  const OnDevice<int> data{count, 1};
  EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }),
            0);
  EXPECT_THAT(data.values(), testing::Each(ranks_in()));
}

// Run alone. A program may choose its GPU by its rank on the node, which it has from MPI.
TEST(DropInBeforeTheRuntime, LeavesTheChoiceOfGpusToTheProgram) {
  EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {Collective::allreduce, 5}));
  EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {Collective::allgather, 5000}));
  for (const char* const variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) setenv(variable, "-1", 1);
  EXPECT_FALSE(has_gpu());
  EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {Collective::allreduce, 5}));
}

// Run where libmullion finds no library of its own for the runtime.
TEST(DropInWithoutGpuSupport, ForwardsEverything) {
  EXPECT_EQ(forwarded_by([] { EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {Collective::allreduce, 5})); }), 1);
}

}  // namespace
}  // namespace mullion::test
