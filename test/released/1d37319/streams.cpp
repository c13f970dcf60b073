// Calls on a GPU's stream, as a user of this release wrote them.
#include <hip/hip_runtime.h>

#include <mullion/mullion.hpp>

#include <cstdio>
#include <span>
#include <vector>

namespace {

using namespace mullion;

void expect(bool is_right, const char* what) {
  if (is_right) return;
  std::fprintf(stderr, "WRONG: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void use_streams(const Team& team) {
  gpu::use_nearest_device(team);
  gpu::connect(team);
  hipStream_t stream{};
  expect(hipStreamCreate(&stream) == hipSuccess, "a stream");
  std::vector<float> host(1000, 1.0F);
  const gpu::DeviceRegion<float> region{team, 2 * host.size()};
  const std::span first = region.local().first(host.size());
  const std::span second = region.local().last(host.size());
  region.on(team.rank()).put(0, host);

  allreduce(team, inplace(first), Op::sum, gpu::on(stream));
  gpu::combine<float>({first, first}, {second}, Op::sum, gpu::on(stream));
  gpu::synchronize(team, stream);
  allreduce(team, second, host, Op::max);
  expect(host.back() == 2.0F * static_cast<float>(team.size()), "the sums");
  expect(hipStreamDestroy(stream) == hipSuccess, "the stream's end");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool has_gpu = gpu::device_count() > 0;
  if (has_gpu) use_streams(Team{MPI_COMM_WORLD});
  MPI_Finalize();
  if (!has_gpu) std::puts("skipped: there is no GPU");
  return has_gpu ? 0 : 77;
}
