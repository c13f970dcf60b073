#include "bindings/command/measure/race.hpp"

#include <tuple>

#include "bindings/command/terminal.hpp"
#include "lib/text.hpp"

namespace mullion::command {

using bench::Cell;

Runner system_mpi() {
  static constexpr std::tuple functions{
      &PMPI_Barrier,   &PMPI_Bcast,    &PMPI_Reduce, &PMPI_Allreduce, &PMPI_Reduce_scatter_block,
      &PMPI_Allgather, &PMPI_Alltoall, &PMPI_Gather, &PMPI_Scatter};
  return [](const Cell::Arguments& a) { bench::call_mpi(functions, a); };
}

Runner on_team(const Team& team) {
  return [team](const Cell::Arguments& a) {
    bench::call_api({team, a.collective, a.input, a.output, a.count, a.root});
  };
}

std::vector<double> race(const Team& team, Cell& cell, std::span<const Runner> runners, int rounds) {
  constexpr double seconds_per_round = 0.005;  // or less, where that holds thousands of calls
  const auto play = [&](const Runner& runner, std::size_t calls) {
    const double seconds = cell.time(std::cref(runner), calls);
    if (!allreduce(team, cell.is_right(), Op::logical_and)) {
      const Cell::Arguments call = cell.arguments(0);
      detail::fail(ErrorCode::mpi, call.collective, " of ", call.count, " floats gave a wrong result");
    }
    return allreduce(team, seconds, Op::max);
  };

  std::vector<std::size_t> calls;
  for (const Runner& runner : runners) {
    play(runner, 2);  // to warm up
    calls.push_back(2 * static_cast<std::size_t>(1 + seconds_per_round / 2 / std::max(play(runner, 2), 1e-9)));
  }
  std::vector<std::vector<double>> times(runners.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < runners.size(); ++i) times[i].push_back(play(runners[i], calls[i]));
  }
  std::vector<double> medians(runners.size());
  std::ranges::transform(times, medians.begin(), [](std::vector<double>& own) {
    std::ranges::sort(own);
    return own[own.size() / 2];
  });
  return medians;
}

std::vector<std::size_t> sizes_for(const Scope& scope, Collective collective, int ranks) {
  constexpr std::size_t largest_buffer = std::size_t{64} << 20U;
  if (collective == Collective::barrier) return {0};
  const detail::CollectiveTraits& traits = detail::traits_of(collective);
  const std::size_t blocks = has_all(traits.input) || has_all(traits.output) ? static_cast<std::size_t>(ranks) : 1;
  std::vector<std::size_t> sizes{8};
  while (8 * sizes.back() <= std::min({scope.most_bytes, Cell::largest, largest_buffer / blocks}))
    sizes.push_back(8 * sizes.back());
  return sizes;
}

std::size_t cells_in(const Scope& scope, int ranks) {
  std::size_t cells = 0;
  for (const Collective collective : scope.collectives) cells += sizes_for(scope, collective, ranks).size();
  return cells;
}

}  // namespace mullion::command
