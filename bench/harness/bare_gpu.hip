#include "bench/harness/bare_gpu.hpp"

#include <mullion/device/detail/platform.hpp>

#include <algorithm>

namespace mullion::bench {
namespace {

using namespace detail::kernel;

struct alignas(16) Four {
  std::array<float, 4> lanes;
};

__device__ void meet(const BareAllreduce& call, unsigned rank, unsigned meeting) {
  unsigned* const arrivals = call.arrivals + std::size_t{blockIdx.x} * BareAllreduce::most_ranks;
  __syncthreads();
  if (threadIdx.x < call.ranks) {
    __threadfence_system();
    if (threadIdx.x == rank) store_fresh(arrivals + rank, meeting);
    while (threadIdx.x != rank && load_fresh(arrivals + threadIdx.x) < meeting) rest();
    __threadfence_system();
  }
  __syncthreads();
}

template <unsigned Ranks>
__global__ void __launch_bounds__(executor_threads) sum_share(const BareAllreduce call, unsigned rank) {
  constexpr unsigned at_once = 4;
  const std::size_t share = call.count / 4 / Ranks;
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  const std::size_t end = (rank + 1) * share;
  meet(call, rank, 2 * call.calls - 1);
  for (std::size_t first = rank * share + std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; first < end;
       first += at_once * stride) {
    std::array<Four, at_once> sums{};
    for (unsigned peer = 0; peer < Ranks; ++peer) {
      for (unsigned i = 0; i < at_once; ++i) {
        const Four four =
            first + i * stride < end ? reinterpret_cast<const Four*>(call.inputs[peer])[first + i * stride] : Four{};
        for (unsigned lane = 0; lane < 4; ++lane) sums[i].lanes[lane] += four.lanes[lane];
      }
    }
    for (unsigned peer = 0; peer < Ranks; ++peer) {
      for (unsigned i = 0; i < at_once; ++i) {
        if (first + i * stride < end) reinterpret_cast<Four*>(call.outputs[peer])[first + i * stride] = sums[i];
      }
    }
  }
  meet(call, rank, 2 * call.calls);
}

}  // namespace

void BareAllreduce::start(unsigned rank, hipStream_t stream) const {
  const auto blocks =
      static_cast<unsigned>(std::clamp<std::size_t>(count / 4 / ranks / executor_threads, 1, most_blocks));
  const auto kernel = ranks == 2 ? sum_share<2> : sum_share<4>;
  hipLaunchKernelGGL(kernel, blocks, executor_threads, 0, stream, *this, rank);
}

}  // namespace mullion::bench
