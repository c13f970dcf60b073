// Heat flows through a torus, of which each GPU of a node has a band of rows. One kernel makes all the steps. It puts
// its edge rows into its neighbours' halos, and waits for theirs, without the host.
#include <mullion/device.hpp>
#include <mullion/mullion.hpp>

#include <cstdio>
#include <vector>

using namespace mullion;

namespace {

constexpr std::size_t width = 128;
constexpr std::size_t rows = 16;                   // of each rank
constexpr std::size_t plane = (rows + 2) * width;  // with a halo above and below
constexpr std::uint64_t steps = 20;

__host__ __device__ float relaxed(const float* above, const float* row, const float* below, std::size_t x) {
  return (above[x] + below[x] + row[(x + width - 1) % width] + row[(x + 1) % width]) / 4;
}

// A thread for each column. The steps take turns on two planes, so a neighbour that is a step ahead spoils nothing.
__global__ void diffuse(gpu::TeamHandle team, gpu::RegionHandle<float> grid,
                        gpu::RegionHandle<std::uint64_t> arrivals) {
  const device::Context context{team};
  const device::Scope block = device::Scope::block;
  const int up = (context.rank() + context.size() - 1) % context.size();
  const int down = (context.rank() + 1) % context.size();
  const auto own = context.on(grid, context.rank());

  for (std::uint64_t step = 1; step <= steps; ++step) {
    const std::size_t start = (step - 1) % 2 * plane;
    const float* const now = own.direct() + start;
    context.on(grid, up).put_signal(start + (rows + 1) * width, now + width, width, context.on(arrivals, up), 0,
                                    Signal::set, step, block);
    context.on(grid, down)
        .put_signal(start, now + rows * width, width, context.on(arrivals, down), 1, Signal::set, step, block);
    if (!context.wait_until(arrivals, 0, Compare::greater_equal, step, block)) return;
    if (!context.wait_until(arrivals, 1, Compare::greater_equal, step, block)) return;

    float* const next = own.direct() + step % 2 * plane;
    for (std::size_t y = width; y <= rows * width; y += width) {
      next[y + threadIdx.x] = relaxed(now + y - width, now + y, now + y + width, threadIdx.x);
    }
  }
}

// The whole torus on the host, to compare with.
std::vector<float> diffused(std::vector<float> now) {
  std::vector<float> next(now.size());
  for (std::uint64_t step = 0; step < steps; ++step, now.swap(next)) {
    for (std::size_t i = 0; i < now.size(); ++i) {
      const std::size_t y = i - i % width;
      next[i] =
          relaxed(&now[(y + now.size() - width) % now.size()], &now[y], &now[(y + width) % now.size()], i % width);
    }
  }
  return now;
}

bool simulate(const Team& team) {
  std::vector<float> torus(static_cast<std::size_t>(team.size()) * rows * width);
  for (std::size_t i = 0; i < torus.size(); ++i) torus[i] = static_cast<float>(i * i % 101);
  const auto own_band = [&](const std::vector<float>& all) {
    const float* const first = all.data() + static_cast<std::size_t>(team.rank()) * rows * width;
    return std::vector<float>(first, first + rows * width);
  };

  const gpu::DeviceRegion<float> grid{team, 2 * plane};
  const gpu::DeviceRegion<std::uint64_t> arrivals{team, 2};
  grid.on(team.rank()).put(width, own_band(torus));
  hipLaunchKernelGGL(diffuse, 1, static_cast<unsigned>(width), 0, nullptr, gpu::connect(team), grid.handle(),
                     arrivals.handle());
  gpu::synchronize(team, nullptr);
  return grid.on(team.rank()).get(steps % 2 * plane + width, rows * width) == own_band(diffused(torus));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team world{MPI_COMM_WORLD};
  if (allreduce(world, gpu::device_count(), Op::min) == 0) {
    if (world.rank() == 0) std::puts("skipped: this example needs a GPU");
    return MPI_Finalize();
  }

  gpu::use_nearest_device(world);
  const bool right = allreduce(world, simulate(world.node()), Op::logical_and);
  if (world.rank() == 0)
    std::printf("after %d steps in one kernel the heat is %s\n", int{steps}, right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
