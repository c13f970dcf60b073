// The C API in a program that links the GPU's runtime, and nothing of mullion::gpu.
#include "test/bindings/c/support.hpp"
#include "test/gpu/memory.hpp"

namespace mullion::test {
namespace {

using OnDeviceInC = NeedsGpu;

TEST_F(OnDeviceInC, CallsRunInStreamOrderAndRegionsTakePuts) {
  mullion_team team = nullptr;
  ASSERT_TRUE(succeeds(mullion_team_create(MPI_COMM_WORLD, nullptr, &team)));
  const int own = mullion_team_rank(team);
  const int all = mullion_team_size(team);
  const int next = (own + 1) % all;
  const int previous = (own + all - 1) % all;
  EXPECT_GT(mullion_gpu_device_count(), 0);
  EXPECT_TRUE(succeeds(mullion_gpu_use_nearest_device(team, nullptr)));

  hipStream_t queue = nullptr;
  ASSERT_EQ(hipStreamCreate(&queue), hipSuccess);
  const mullion_how in_order = mullion_on_stream(queue);
  const OnDevice<int> sums{100, 1};
  const OnDevice<int> passed{100};
  mullion_plan plan = nullptr;
  mullion_allreduce(team, sums.data(), sums.data(), 100, MULLION_INT32, MULLION_SUM, mullion_persistent(&plan));
  EXPECT_TRUE(succeeds(mullion_allreduce(team, sums.data(), sums.data(), 100, MULLION_INT32, MULLION_SUM, in_order)));
  EXPECT_TRUE(succeeds(mullion_plan_start(plan, in_order)));
  EXPECT_TRUE(
      succeeds(mullion_sendrecv(team, sums.data(), 100, next, passed.data(), 100, previous, MULLION_INT32, in_order)));
  EXPECT_TRUE(succeeds(mullion_gpu_synchronize(team, queue)));
  EXPECT_THAT(passed.values(), testing::Each(all * all));

  mullion_region region = nullptr;
  int got = -1;
  ASSERT_TRUE(succeeds(mullion_gpu_region_create(team, 4, MULLION_INT32, &region)));
  EXPECT_TRUE(succeeds(mullion_put(region, next, 3, &own, 1, mullion_blocking())));
  mullion_barrier(team, mullion_blocking());
  EXPECT_TRUE(succeeds(mullion_get(region, own, 3, &got, 1, mullion_blocking())));
  EXPECT_EQ(got, previous);
  EXPECT_NE(mullion_atomic_load(region, own, 0, &got, 1, mullion_blocking()), MULLION_SUCCESS);
  EXPECT_TRUE(succeeds(mullion_region_close(region)));

  mullion_region_free(&region);
  mullion_plan_free(&plan);
  mullion_team_free(&team);
  EXPECT_EQ(hipStreamDestroy(queue), hipSuccess);
}

}  // namespace
}  // namespace mullion::test
