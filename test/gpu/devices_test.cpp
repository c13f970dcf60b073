#include <sched.h>

#include "lib/system/topology.hpp"
#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

TEST(NoGpu, IsAClearErrorAndLeavesTheHostsCallsAlone) {
  if (has_gpu()) GTEST_SKIP() << "this machine has a GPU";
  const Team team{MPI_COMM_WORLD};
  EXPECT_EQ(gpu::device_count(), 0);
  expect_error(ErrorCode::gpu, "rank 0: this process has no GPU", [&] { gpu::use_nearest_device(team); });
  expect_error(ErrorCode::gpu, "rank 0: this process has no GPU", [&] { gpu::DeviceRegion<int>(team, 1); });
  expect_error(ErrorCode::gpu, "barrier on a stream.* no GPU", [&] { barrier(team, gpu::on(nullptr)); });
  EXPECT_EQ(allreduce(team, 1, Op::sum), team.size());
}

// test/gpu/two_sockets.xml has GPUs 2 and 3 beside processor 0, and GPUs 0 and 1 beside processor 1.
TEST(TwoSockets, EachRankGetsANearGpuOfItsOwn) {
  if (!detail::Topology::is_available()) GTEST_SKIP() << "built without hwloc";
  const Team team{MPI_COMM_WORLD};
  cpu_set_t cpus{};
  CPU_SET(static_cast<std::size_t>(team.rank() % 2), &cpus);
  if (!allreduce(team, sched_setaffinity(0, sizeof cpus, &cpus) == 0, Op::logical_and))
    GTEST_SKIP() << "processors 0 and 1 are not ours";
  const int chosen = gpu::use_nearest_device(team);
  int current = -1;
  EXPECT_GPU(hipGetDevice(&current));
  EXPECT_EQ(current, chosen);
  EXPECT_EQ(chosen, (std::array{2, 0, 3, 1, 2}[detail::at(team.rank())]));

  const OnDevice<int> here{1, 1};
  allreduce(team, inplace(here), Op::sum, gpu::on(nullptr));
  gpu::synchronize(team, nullptr);
  EXPECT_EQ(here.values()[0], team.size());
  EXPECT_GPU(hipSetDevice((chosen + 1) % 4));
  const OnDevice<int> elsewhere{1};
  expect_error(ErrorCode::invalid_argument, "is on GPU [0-3], but the call runs on GPU [0-3]",
               [&] { allreduce(team, inplace(elsewhere), Op::sum, gpu::on(nullptr)); });
}

}  // namespace
}  // namespace mullion::test
