#include <functional>

#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

using testing::Each;

// What `work` gives to a stream, captured in the mode that forbids the most.
class Graph {
 public:
  Graph(hipStream_t stream, const std::function<void()>& work) {
    hipGraph_t graph = nullptr;
    EXPECT_GPU(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    work();
    EXPECT_GPU(hipStreamEndCapture(stream, &graph));
    EXPECT_GPU(hipGraphInstantiate(&made_, graph, nullptr, nullptr, 0));
    EXPECT_GPU(hipGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { EXPECT_GPU(hipGraphExecDestroy(made_)); }

  void replay(hipStream_t stream) const { EXPECT_GPU(hipGraphLaunch(made_, stream)); }

 private:
  hipGraphExec_t made_ = nullptr;
};

using Graphs = Gpu;

// The capture is also the team's first use of the GPU. More sizes follow than a team keeps programs for.
TEST_F(Graphs, ReplayCollectivesAndMessagesBetweenOtherCalls) {
  if (!gpus_reach_each_other()) GTEST_SKIP() << needs_reach;
  const Team team{MPI_COMM_WORLD, {.gpu_blocks = 2}};
  const OnDevice<std::uint32_t> sums{5000, 1};
  const OnDevice<std::uint32_t> own{10, static_cast<std::uint32_t>(rank)};
  const OnDevice<std::uint32_t> received{10};
  const Graph graph{stream(), [&] {
                      allreduce(team, inplace(sums), Op::sum, on_stream());
                      sendrecv(team, own, right, received, left, on_stream());
                    }};
  EXPECT_THAT(sums.values(), Each(1));
  const OnDevice<char> others{200};
  for (std::size_t count = 1; count <= 200 && ranks <= 2; ++count)
    broadcast(team, others.local().first(count), 0, on_stream());
  std::uint32_t expected = 1;
  for (int replay = 0; replay < 3; ++replay, expected *= static_cast<std::uint32_t>(ranks * ranks)) {
    graph.replay(stream());
    allreduce(team, inplace(sums), Op::sum, on_stream());
  }
  finish(team);
  EXPECT_THAT(sums.values(), Each(expected));
  EXPECT_THAT(received.values(), Each(left));
}

TEST_F(Graphs, ReplayASinglePass) {
  if (!gpus_reach_each_other()) GTEST_SKIP() << needs_reach;
  const Team team{MPI_COMM_WORLD, {.gpu_blocks = 2}};
  const gpu::DeviceRegion<int> sums{team, 5000};
  sums.on(rank).put(0, std::vector(5000, 1));
  const Graph graph{stream(), [&] { allreduce(team, inplace(sums), Op::sum, on_stream()); }};
  for (int replay = 0; replay < 3; ++replay) graph.replay(stream());
  finish(team);
  EXPECT_THAT(sums.on(rank).get(0, 5000), Each(ranks * ranks * ranks));
}

TEST_F(Graphs, OfTheProgramsOwnSurviveCallsBesideTheirCapture) {
  const Team team{MPI_COMM_WORLD};
  const OwnStream captured;
  const OnDevice<int> small{10, 1};
  const OnDevice<int> large{5000, 1};
  const OnDevice<int> cleared{10, 1};
  const Graph graph{captured.get(), [&] {
                      EXPECT_GPU(hipMemsetAsync(cleared.data(), 0, cleared.local().size_bytes(), captured.get()));
                      allreduce(team, inplace(large), Op::sum);
                      allreduce(team, inplace(small), Op::sum, on_stream());
                      barrier(team);
                      finish(team);
                      allreduce(team, inplace(small), Op::sum);
                    }};
  graph.replay(stream());
  finish(team);
  EXPECT_THAT(cleared.values(), Each(0));
  EXPECT_THAT(small.values(), Each(ranks * ranks));
  EXPECT_THAT(large.values(), Each(ranks));
}

// Rank 1 never replays its graph, so rank 0's first kernel is still there when the second begins.
TEST_F(Graphs, ThatOverlapAnotherCallAreAnError) {
  if (ranks != 2 || !gpus_reach_each_other()) GTEST_SKIP() << "it is written for two GPUs that reach each other";
  const Team team{MPI_COMM_WORLD};
  const OwnStream other;
  const Graph graph{other.get(), [&] { barrier(team, gpu::on(other.get())); }};
  const OnDevice<int> data{1};
  meet();
  if (rank == 0) {
    expect_error(ErrorCode::invalid_argument, "two of a team's calls ran at once on rank 0", [&] {
      graph.replay(other.get());
      receive(team, data, 1, on_stream());
      finish(team);
    });
    EXPECT_GPU(hipStreamSynchronize(other.get()));
  }
  meet();
}

TEST_F(Graphs, CannotHoldACallAcrossNodes) {
  if (detail::TeamAccess::state_of(world()).context.shape.nodes() == 1) GTEST_SKIP() << "it needs two nodes";
  const Team team{MPI_COMM_WORLD};
  const Graph graph{stream(), [&] {
                      expect_error(ErrorCode::unsupported, "across nodes cannot be captured",
                                   [&] { barrier(team, on_stream()); });
                    }};
  EXPECT_EQ(allreduce(team, 1, Op::sum), ranks);
}

using WarmCalls = Gpu;

TEST_F(WarmCalls, OnAStreamAllocateNothing) {
#if defined(MULLION_EMULATOR)
  const Team team{MPI_COMM_WORLD, {.gpu_blocks = 2}};
  const OnDevice<int> in{3000 * detail::at(ranks), 1};
  const OnDevice<int> out{3000 * detail::at(ranks)};
  const auto make_calls = [&] {
    allreduce(team, in, out, Op::sum, on_stream());
    allreduce(team, in.local().first(4), out.local().first(4), Op::max, on_stream());
    sendrecv(team, in, right, out, left, on_stream());
    alltoall(team, in, out, on_stream());
    finish(team);
  };
  make_calls();
  const std::size_t before = emulator::allocations();
  for (int round = 0; round < 5; ++round) make_calls();
  EXPECT_EQ(emulator::allocations(), before);
  EXPECT_THAT(out.values(), testing::Each(1));
#else
  GTEST_SKIP() << "only the emulator counts allocations";
#endif
}

}  // namespace
}  // namespace mullion::test
