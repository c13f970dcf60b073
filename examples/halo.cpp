// Heat spreads through a periodic 3-D grid. Each rank puts its six faces straight into its neighbours' halos, with a
// signal, and waits for their six. There is no barrier, no receive and no packing.
#include <mullion/mullion.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <numbers>

using namespace mullion;

namespace {

constexpr int n = 24;        // cells along each edge of a rank's box
constexpr int edge = n + 2;  // with the halo
constexpr int steps = 50;
constexpr double rate = 0.1;

using Triple = std::array<int, 3>;

unsigned cell(int z, int y, int x) { return static_cast<unsigned>((z * edge + y) * edge + x); }

// The inner cells of the plane at `position` along `axis`.
Section plane(std::size_t axis, int position) {
  Triple start{1, 1, 1};
  Triple counts{n, n, n};
  start[axis] = position;
  counts[axis] = 1;
  return Section::box({edge, edge, edge}, {start[0], start[1], start[2]}, {counts[0], counts[1], counts[2]});
}

void for_each_cell(auto visit) {
  for (int z = 1; z <= n; ++z) {
    for (int y = 1; y <= n; ++y) {
      for (int x = 1; x <= n; ++x) visit(z, y, x);
    }
  }
}

// Returns the largest mean error of any rank.
double simulate(const Team& team) {
  Triple boxes{};
  MPI_Dims_create(team.size(), 3, boxes.data());
  const Triple place{team.rank() / boxes[2] / boxes[1], team.rank() / boxes[2] % boxes[1], team.rank() % boxes[2]};
  const auto neighbour = [&](std::size_t axis, int direction) {
    Triple other = place;
    other[axis] = (other[axis] + direction + boxes[axis]) % boxes[axis];
    return (other[0] * boxes[1] + other[1]) * boxes[2] + other[2];
  };

  // A wave keeps its shape, and fades by a known factor in each step.
  const auto angle = [&](std::size_t axis) { return 2 * std::numbers::pi / (n * boxes[axis]); };
  const auto phase = [&](std::size_t axis, int i) { return angle(axis) * (place[axis] * n + i); };
  const auto wave = [&](int z, int y, int x) { return std::sin(phase(0, z) + phase(1, y) + phase(2, x)); };
  const double fading = 1 - 2 * rate * (3 - std::cos(angle(0)) - std::cos(angle(1)) - std::cos(angle(2)));

  // Two grids take turns. A neighbour is at most a step ahead, so it never writes a halo that is still being read.
  const std::array grids{SharedRegion<double>{team, edge * edge * edge},
                         SharedRegion<double>{team, edge * edge * edge}};
  const SharedRegion<std::uint64_t> arrived{team, 6};
  for_each_cell([&](int z, int y, int x) { grids[1].local()[cell(z, y, x)] = wave(z, y, x); });

  for (std::uint64_t step = 1; step <= steps; ++step) {
    const SharedRegion<double>& grid = grids[step % 2];
    for (std::size_t face = 0; face < 6; ++face) {
      const std::size_t axis = face / 2;
      const bool up = face % 2 == 1;
      const int rank = neighbour(axis, up ? 1 : -1);
      grid.on(rank).put_signal(plane(axis, up ? 0 : n + 1), section_of(grid, plane(axis, up ? n : 1)), arrived.on(rank),
                               face, Signal::set, step, detached);
    }
    arrived.wait_until_all(std::array{0, 1, 2, 3, 4, 5}, Compare::greater_equal, step);
    team.quiet();

    const std::span<const double> now = grid.local();
    const std::span<double> next = grids[(step + 1) % 2].local();
    for_each_cell([&](int z, int y, int x) {
      const double around = now[cell(z - 1, y, x)] + now[cell(z + 1, y, x)] + now[cell(z, y - 1, x)] +
                            now[cell(z, y + 1, x)] + now[cell(z, y, x - 1)] + now[cell(z, y, x + 1)];
      next[cell(z, y, x)] = now[cell(z, y, x)] + rate * (around - 6 * now[cell(z, y, x)]);
    });
  }

  double error = 0;
  const std::span<const double> last = grids[(steps + 1) % 2].local();
  for_each_cell([&](int z, int y, int x) {
    error += std::abs(last[cell(z, y, x)] - std::pow(fading, steps) * wave(z, y, x)) / (n * n * n);
  });
  return allreduce(team, error, Op::max);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD};
  const double error = simulate(team);
  const bool right = error < 1e-12;
  if (team.rank() == 0) std::printf("the error is %.1e, which is %s\n", error, right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
