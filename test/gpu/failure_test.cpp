#include <thread>

#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

using namespace std::chrono_literals;

using StreamRefusals = Gpu;

class StreamFailures : public Gpu {
 protected:
  void SetUp() override {
    Gpu::SetUp();
    if (!IsSkipped() && ranks == 1) GTEST_SKIP() << "it needs two ranks";
  }
  void TearDown() override { meet(); }

  static Team connected(const Settings& settings = {}) {
    Team team{MPI_COMM_WORLD, settings};
    gpu::connect(team);
    meet();
    return team;
  }

  void sum(const Team& team, std::span<int> data) const {
    allreduce(team, inplace(data), Op::sum, on_stream());
    finish(team);
  }
};

TEST_F(StreamFailures, AnAbortEndsTheKernelsThatWaitUnderEachProtocol) {
  const OnDevice<int> data{9000};
  for (const GpuProtocol protocol : {GpuProtocol::ll, GpuProtocol::ll128, GpuProtocol::simple}) {
    const Team team = connected({.gpu_protocol = protocol, .gpu_blocks = 2});
    if (rank == 0) std::this_thread::sleep_for(20ms);
    if (rank == 0) team.abort("enough");
    expect_error(ErrorCode::aborted, "rank 0 aborted the team: enough", [&] { sum(team, data.local()); });
    EXPECT_GPU(hipStreamSynchronize(stream()));  // not a query: a kernel tells the host just before it ends
    expect_error(ErrorCode::aborted, "enough", [&] { barrier(team, on_stream()); });
  }
  sum(world(), data.local());
}

TEST_F(StreamFailures, ATimeoutEndsAKernelThatNobodyWatches) {
  if (!gpus_reach_each_other()) GTEST_SKIP() << needs_reach;
  const OnDevice<int> data{10};
  const std::array<std::function<void(const Team&)>, 3> ways_to_learn{[&](const Team& team) { finish(team); },
                                                                      [](const Team& team) { team.check(); },
                                                                      [](const Team& team) { barrier(team); }};
  for (const auto& learn : ways_to_learn) {
    const Team team = connected({.timeout = 1s});
    if (rank == 0) {
      allreduce(team, inplace(data), Op::sum, on_stream());
      allreduce(team, inplace(data), Op::sum, on_stream());
      EXPECT_GPU(hipStreamSynchronize(stream()));
      expect_error(ErrorCode::timeout, "allreduce on a stream #2: rank 0 waited 1s .MULLION_TIMEOUT. for rank [1-9]",
                   [&] { learn(team); });
    }
    meet();
    if (ranks > 2) break;  // once is enough
  }
}

TEST_F(StreamFailures, AReceiveTimesOut) {
  const OnDevice<int> data{10};
  const Team team = connected({.timeout = 1s});
  if (rank == 0) {
    expect_error(ErrorCode::timeout, "rank 0 waited 1s .MULLION_TIMEOUT. for rank 1", [&] {
      receive(team, data, 1, on_stream());
      finish(team);
    });
  }
  meet();
}

TEST_F(StreamFailures, DifferentCountsAreAnErrorAndWriteNothingOutside) {
  for (const std::size_t longer : {11U, 9000U}) {
    const Team team = connected();
    const OnDevice<int> data{9001, 1};
    const std::size_t count = rank == 1 ? longer : 10;
    expect_error(ErrorCode::mismatch,
                 "allreduce on a stream #2: rank [0-9] (passed [0-9]+ int32 with sum|got data from)",
                 [&] { sum(team, data.local().first(count)); });
    EXPECT_EQ(data.values()[count], 1);
  }
}

TEST_F(StreamFailures, ACallOnAStreamDoesNotMeetOneOnTheHost) {
  const Team team = connected();
  expect_error(ErrorCode::mismatch, "called barrier on a stream", [&] {
    rank == 0 ? barrier(team) : barrier(team, on_stream());
    finish(team);
  });
}

TEST_F(StreamFailures, AMessageOfAnotherCountOrTypeIsAnError) {
  const Team team = connected();
  const OnDevice<int> data{100, rank};
  if (rank == 0) send(team, data, 1, on_stream());
  if (rank == 1) {
    expect_error(ErrorCode::mismatch, "rank 0 sent 100 int32 where rank 1 expects 99 float32", [&] {
      receive(team, Buffer{data.data(), 99, DType::float32}, 0, on_stream());
      finish(team);
    });
    EXPECT_THAT(data.values(), testing::Each(1));
  }
  meet();
}

TEST_F(StreamFailures, ARankThatHasLeftIsNamed) {
  const OnDevice<int> data{10};
  const Team team = connected();
  if (rank == 0) return;
  expect_error(ErrorCode::aborted, "rank 0 left the team", [&] { sum(team, data.local()); });
}

TEST_F(StreamFailures, AnExceptionDoesNotWaitForKernels) {
  if (!gpus_reach_each_other()) GTEST_SKIP() << needs_reach;
  const OnDevice<int> data{10};
  try {
    const Team team = connected();
    if (rank == 0) receive(team, data, 1, on_stream());
    if (rank == 0) throw std::range_error{"the program's own"};
    meet();
    expect_error(ErrorCode::aborted, "an exception took rank 0 out of the team", [&] { team.check(); });
  } catch (const std::range_error&) {
    EXPECT_GPU(hipStreamSynchronize(stream()));  // before rank 1 has done anything
    meet();
  }
}

TEST_F(StreamRefusals, LeaveTheTeamWhole) {
  const Team team{MPI_COMM_WORLD};
  const OnDevice<int> data{4 * detail::at(ranks), 1};
  std::vector<int> host(4);
  expect_error(ErrorCode::invalid_argument,
               "allreduce on a stream, on rank [0-9]: the input is in ordinary host memory",
               [&] { allreduce(team, inplace(host), Op::sum, on_stream()); });
  expect_error(ErrorCode::unsupported, "a function cannot run on the GPU", [&] {
    allreduce(
        team, inplace(data), [](int a, int b) { return a + b; }, on_stream());
  });
  expect_error(ErrorCode::unsupported, "a function cannot run on the GPU",
               [&] { allreduce(team, inplace(data), commutative(std::plus<int>{}), on_stream()); });
  expect_error(ErrorCode::unsupported, "up to 64 bits, not complex128", [&] {
    allreduce(team, inplace(Buffer{data.data(), 1, DType::complex128}), Op::sum, on_stream());
  });
  expect_error(ErrorCode::unsupported, "cannot be in place", [&] {
    reduce_scatterv(team, inplace(data), Layout{std::vector<int>(detail::at(ranks), 4)}, Op::sum, on_stream());
  });
  expect_error(ErrorCode::unsupported, "neighbor_allgather on a stream, .* runs only on the host", [&] {
    neighbor_allgather(team, {team, {}, {}}, data, std::span<int>{}, persistent).start(on_stream());
  });
  expect_error(ErrorCode::invalid_argument, "only by a sendrecv", [&] { send(team, data, rank, on_stream()); });
  expect_error(ErrorCode::invalid_argument, "receive on a stream is in ordinary host memory",
               [&] { sendrecv(team, data.local().first(4), right, host, left, on_stream()); });
  expect_error(ErrorCode::out_of_range, "the team has ranks 0 to", [&] { send(team, data, ranks, on_stream()); });
  allreduce(team, inplace(data), Op::sum, on_stream());
  finish(team);
  EXPECT_THAT(data.values(), testing::Each(ranks));
}

}  // namespace
}  // namespace mullion::test
