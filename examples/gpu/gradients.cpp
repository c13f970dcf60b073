// Data-parallel training in miniature. Each layer's bfloat16 gradients are averaged over all GPUs, on the stream that
// made them, while the host goes on. It needs no GPU compiler.
#include <hip/hip_runtime.h>
#include <mullion/mullion.hpp>

#include <cstdio>
#include <vector>

using namespace mullion;

namespace {

constexpr std::size_t layers = 4;
constexpr std::size_t weights = 25000;  // in a layer

// Stands for the backward pass.
float gradient(int rank, std::size_t weight) {
  return static_cast<float>((weight + 3 * static_cast<std::size_t>(rank)) % 17) / 8;
}

bool train(const Team& team, hipStream_t stream) {
  const gpu::DeviceRegion<BFloat16> gradients{team, layers * weights};  // memory from hipMalloc would do as well
  std::vector<BFloat16> values(gradients.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = BFloat16{gradient(team.rank(), i)};
  gradients.on(team.rank()).put(0, values);

  for (std::size_t layer = layers; layer-- > 0;) {
    allreduce(team, inplace(gradients.local().subspan(layer * weights, weights)), Op::avg, gpu::on(stream));
  }
  gpu::synchronize(team, stream);

  // The sums were kept in float, and rounded once.
  gradients.on(team.rank()).get(0, values);
  bool right = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    float sum = 0;
    for (int rank = 0; rank < team.size(); ++rank) sum += gradient(rank, i);
    right &= static_cast<float>(values[i]) == static_cast<float>(BFloat16{sum / static_cast<float>(team.size())});
  }
  return allreduce(team, right, Op::logical_and);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD};
  if (allreduce(team, gpu::device_count(), Op::min) == 0) {
    if (team.rank() == 0) std::puts("skipped: this example needs a GPU");
    return MPI_Finalize();
  }

  gpu::use_nearest_device(team);
  hipStream_t stream = nullptr;
  const bool right =
      hipStreamCreate(&stream) == hipSuccess && train(team, stream) && hipStreamDestroy(stream) == hipSuccess;
  if (team.rank() == 0)
    std::printf("the averages of %zu gradients are %s\n", layers * weights, right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
