// Device buffers in the calls that are on no stream. On the emulator, host code that touched one would crash.
#include <numeric>

#include "test/coll/forced.hpp"
#include "test/gpu/support.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

class DeviceBuffers : public Gpu {
 protected:
  // Turn by turn on all ranks, on the even ones and on the odd ones.
  template <class Run>
  testing::AssertionResult is_right(const Case& call, Run run) {
    Model model{call, rank, ranks};
    const int who = ++turns_ % 3;
    if (who == 2 || who == rank % 2) return is_right_on_device(model, [&] { run(model); });
    run(model);
    return model.is_right();
  }

  [[nodiscard]] int root_for(Collective collective) const {
    return detail::traits_of(collective).rooted ? turns_ / 3 % ranks : 0;
  }

 private:
  int turns_ = 0;
};

TEST_F(DeviceBuffers, ServeEveryCollectiveOnSomeRanksOrAll) {
  for (const Collective collective : every_collective) {
    for (const std::size_t count : {0U, 5U, 900U, 70001U}) {
      for (const bool in_place : {false, true}) {
        const Case call{collective, count, root_for(collective), in_place};
        EXPECT_TRUE(is_right(call, [&](const Model& model) { call_api(world(), call, model); }));
        if (count > 900) continue;
        EXPECT_TRUE(is_right(call, [&](const Model& model) { call_api(world(), call, model, nonblocking).wait(); }));
      }
    }
  }
}

TEST_F(DeviceBuffers, ServeEveryAlgorithm) {
  detail::TeamState& team = detail::TeamAccess::state_of(world());
  team.channels.exposed().open_window();
  barrier(world());
  team.context.may_have_gpus = false;  // A single pass would follow the selector's algorithm, and not the forced one.
  for (const detail::Algorithm& algorithm : detail::catalogue()) {
    if (!algorithm.serves(ranks) || !is_modelled(algorithm.collective)) continue;
    for (const std::size_t count : {3U, 4001U}) {
      for (const bool in_place : {false, true}) {
        const Case call{algorithm.collective, count, root_for(algorithm.collective), in_place};
        const auto unless_empty = [](const Layout& layout) { return layout.size() > 0 ? &layout : nullptr; };
        EXPECT_TRUE(is_right(call, [&](const Model& model) {
          run_forced(world(), {&algorithm, 3, 2048}, model.input(), model.output(),
                     {{}, call.root, unless_empty(model.input_layout()), unless_empty(model.output_layout())},
                     in_place);
        })) << algorithm.name;
      }
    }
  }
  team.context.may_have_gpus = true;
}

TEST_F(DeviceBuffers, ServeSendAndReceive) {
  for (const std::size_t count : {1U, 3000U, 400001U}) {
    std::vector<int> letter(count);
    std::iota(letter.begin(), letter.end(), rank);
    const OnDevice<int> sent{letter};
    const OnDevice<int> received{count};
    sendrecv(world(), sent, right, received, left);
    Request passing_on = send(world(), received, left, nonblocking);
    std::vector<int> returned(count);
    receive(world(), returned, right);
    passing_on.wait();
    EXPECT_TRUE(returned == letter);
  }
}

#if defined(MULLION_EMULATOR)
constexpr std::size_t ballast_bytes = std::size_t{4} << 20U;
#else
constexpr std::size_t ballast_bytes = std::size_t{256} << 20U;
#endif

// hipMemcpy between devices returns at once. The long copies keep the last from landing soon.
TEST_F(DeviceBuffers, HoldWhatACopyOnTheDefaultStreamHasNotWrittenYet) {
  const OnDevice<char> ballast{ballast_bytes};
  const std::size_t half = ballast.local().size() / 2;
  for (const std::size_t count : {10U, 5000U}) {
    const OnDevice<int> other{count};
    allreduce(world(), inplace(other), Op::sum);  // The first call of a size takes long.
    const OnDevice<int> ones{count, 1};
    const OnDevice<int> data{count, 0};
    for (const char* const use : {"first", "second"}) {
      for (int copy = 0; copy < 20; ++copy)
        EXPECT_GPU(hipMemcpy(ballast.data(), ballast.data() + half, half, hipMemcpyDeviceToDevice));
      EXPECT_GPU(hipMemcpy(data.data(), ones.data(), ones.local().size_bytes(), hipMemcpyDeviceToDevice));
      allreduce(world(), inplace(data), Op::sum);
      EXPECT_THAT(data.values(), testing::Each(ranks)) << "at the buffer's " << use << " use";
    }
  }
}

// Rank 0's kernel ends only once rank 1 has the message, which therefore must not wait for the default stream.
TEST_F(DeviceBuffers, DoNotWaitForAKernelThatWaitsForThem) {
  if (ranks == 1 || !gpus_reach_each_other()) GTEST_SKIP() << "it needs two GPUs that reach each other";
  const Team team{MPI_COMM_WORLD};
  const OnDevice<int> asked{10, rank};
  const OnDevice<int> answer{10};
  barrier(team, on_stream());
  sendrecv(team, asked, right, answer, left);  // so that no later call allocates
  finish(team);
  if (rank == 0) receive(team, answer, 1, gpu::on(nullptr));
  if (rank == 0) send(team, asked, 1);
  if (rank == 1) receive(team, asked, 0);
  if (rank == 1) send(team, asked, 0, gpu::on(nullptr));
  gpu::synchronize(team, nullptr);
  EXPECT_THAT(answer.values(), testing::Each(rank == 0 ? 0 : left));
}

TEST_F(DeviceBuffers, ServeFunctionsExactSumsAndUnknownCounts) {
  const OnDevice<double> data{3 * detail::at(ranks), rank + 1.0};
  EXPECT_EQ(exact_sum(world(), data), 1.5 * ranks * ranks * (ranks + 1));
  const auto [dealt, layout] = alltoallv(world(), data, Layout{std::vector<int>(detail::at(ranks), 3)});
  EXPECT_EQ(dealt.back(), ranks);
  allreduce(world(), inplace(data), [](double /*earlier*/, double later) { return later; });
  EXPECT_THAT(data.values(), testing::Each(ranks));
}

TEST_F(DeviceBuffers, ManagedAndPinnedMemoryServeTheHostAndStreams) {
  std::array<int*, 2> memory{};
  EXPECT_GPU(hipMallocManaged(&memory[0], sizeof(int)));
  EXPECT_GPU(hipHostMalloc(&memory[1], sizeof(int)));
  *memory[0] = 1;
  allreduce(world(), std::span{memory[0], 1}, std::span{memory[1], 1}, Op::sum);
  allreduce(world(), std::span{memory[1], 1}, std::span{memory[0], 1}, Op::sum, on_stream());
  finish();
  EXPECT_EQ(*memory[0], ranks * ranks);
  EXPECT_GPU(hipFree(memory[0]));
  EXPECT_GPU(hipHostFree(memory[1]));
}

}  // namespace
}  // namespace mullion::test
