// Solves Poisson's equation on a square by conjugate gradients. Each rank has some rows, and gets the two beside them
// from its neighbours while it works on those in between.
#include <mullion/mullion.hpp>

#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

using namespace mullion;

namespace {

constexpr std::size_t columns = 48;
constexpr std::size_t rows = 16;  // on each rank

// The five-point Laplacian of `x`, which is zero beyond the edges. No rank may change `x` until the next collective.
std::vector<double> laplacian(const Team& team, const SharedRegion<double>& x) {
  std::vector<double> above(columns);
  std::vector<double> below(columns);
  Request from_above;
  Request from_below;
  barrier(team);
  if (team.rank() > 0) from_above = x.on(team.rank() - 1).get((rows - 1) * columns, above, nonblocking);
  if (team.rank() + 1 < team.size()) from_below = x.on(team.rank() + 1).get(0, below, nonblocking);

  const std::span<const double> own = x.local();
  std::vector<double> result(own.size());
  const auto do_row = [&](std::size_t row) {
    for (std::size_t column = 0, i = row * columns; column < columns; ++column, ++i) {
      result[i] = 4 * own[i] - (row > 0 ? own[i - columns] : above[column]) -
                  (row + 1 < rows ? own[i + columns] : below[column]) - (column > 0 ? own[i - 1] : 0) -
                  (column + 1 < columns ? own[i + 1] : 0);
    }
  };
  for (std::size_t row = 1; row + 1 < rows; ++row) do_row(row);
  wait_all(from_above, from_below);
  do_row(0);
  do_row(rows - 1);
  return result;
}

double dot(const Team& team, std::span<const double> a, std::span<const double> b) {
  return allreduce(team, std::inner_product(a.begin(), a.end(), b.begin(), 0.0), Op::sum);
}

// Makes a right-hand side from a known solution, solves for it, and returns the norm of the error.
double solve(const Team& team) {
  const SharedRegion<double> direction{team, rows * columns};
  const std::span<double> p = direction.local();
  const auto known = [&](std::size_t i) { return std::sin(static_cast<double>(i) + team.rank()); };
  for (std::size_t i = 0; i < p.size(); ++i) p[i] = known(i);

  std::vector<double> x(p.size());
  std::vector<double> residual = laplacian(team, direction);
  double squared = dot(team, residual, residual);
  std::ranges::copy(residual, p.begin());
  for (int iteration = 0; iteration < 1000 && squared > 1e-20; ++iteration) {
    const std::vector<double> image = laplacian(team, direction);
    const double length = squared / dot(team, p, image);
    for (std::size_t i = 0; i < p.size(); ++i) {
      x[i] += length * p[i];
      residual[i] -= length * image[i];
    }
    const double before = std::exchange(squared, dot(team, residual, residual));
    for (std::size_t i = 0; i < p.size(); ++i) p[i] = residual[i] + squared / before * p[i];
  }

  double error = 0;
  for (std::size_t i = 0; i < x.size(); ++i) error += (x[i] - known(i)) * (x[i] - known(i));
  return std::sqrt(allreduce(team, error, Op::sum));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Team team{MPI_COMM_WORLD};
  const double error = solve(team);
  const bool right = error < 1e-7;
  if (team.rank() == 0) std::printf("the error is %.1e, which is %s\n", error, right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
