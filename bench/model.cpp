// The cost model against the clock: every algorithm at four sizes, and how long the largest team's plans take to build.
#include <mpi.h>

#include <cmath>
#include <cstdio>

#include "bindings/command/measure/cell.hpp"
#include "coll/engine.hpp"
#include "coll/schedule/graph.hpp"
#include "coll/select/defaults.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::bench {
namespace {

using detail::Algorithm;

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

template <class Measure>
double median_of_rounds(Measure measure) {
  std::vector<double> rounds(7);
  std::ranges::generate(rounds, measure);
  return quantile(rounds, 0.5);
}

Team team_for(Collective collective, std::string_view name) {
  return Team{MPI_COMM_WORLD, {.tune = detail::text(collective, ":@", name)}};
}

double nanoseconds_of(const Team& team, Collective collective, std::size_t bytes) {
  Cell cell{team, Memory::ordinary, collective, bytes};
  return 1e9 *
         median_of_rounds([&] { return allreduce(team, cell.time([](const auto& a) { call_api(a); }), Op::max); });
}

// The reference machine, as much slower or faster as a smallest and a largest broadcast show this one to be. Across
// nodes those go to the network's two main figures instead.
detail::Machine this_machine(const detail::Shape& shape) {
  detail::Machine machine = detail::reference_machine;
  if (shape.nodes() == 1) {
    const Team team = team_for(Collective::broadcast, "linear");
    const auto slowness_at = [&](std::size_t bytes) {
      const Algorithm& linear = *detail::Engine::of(detail::TeamAccess::state_of(team))
                                     .selector()
                                     .select(Collective::broadcast, bytes)
                                     .algorithm;
      return nanoseconds_of(team, Collective::broadcast, bytes) / predict(linear, shape, bytes).nanoseconds();
    };
    const double of_steps = slowness_at(16);
    const double of_bytes = slowness_at(std::size_t{2} << 20U);
    for (detail::Machine::LinkCost* const link : {&machine.cache, &machine.node}) {
      link->latency *= of_steps;
      link->per_message *= of_steps;
      link->per_byte *= of_bytes;
    }
    machine.per_call *= of_steps;
    machine.per_block *= of_steps;
    return machine;
  }
  const double signal = nanoseconds_of(team_for(Collective::barrier, "hierarchical"), Collective::barrier, 0);
  const double transfer =
      nanoseconds_of(team_for(Collective::broadcast, "hierarchical"), Collective::broadcast, Cell::largest);
  machine.network.latency = machine.network.per_message = signal / 2;
  machine.network.per_byte = machine.adapter_per_byte = transfer / Cell::largest;
  return machine;
}

void compare_with_model(const Team& world) {
  const detail::Shape& shape = detail::TeamAccess::state_of(world).context.shape;
  const detail::Machine machine = this_machine(shape);
  std::vector<double> errors;
  std::vector<double> errors_of_reference;
  for (const Algorithm& algorithm : detail::catalogue()) {
    if (detail::index_of(algorithm.collective) >= detail::basic_collective_count || !algorithm.serves(world.size()))
      continue;
    const Team team = team_for(algorithm.collective, algorithm.name);
    for (const std::size_t size : {8U, 4096U, 131072U, 4194304U}) {
      const std::size_t bytes = algorithm.collective == Collective::barrier ? 0 : size;
      const double measured = nanoseconds_of(team, algorithm.collective, bytes);
      const double predicted = predict(algorithm, shape, bytes, machine).nanoseconds();
      const auto error_of = [&](double prediction) { return std::max(measured / prediction, prediction / measured); };
      errors.push_back(error_of(predicted));
      errors_of_reference.push_back(error_of(predict(algorithm, shape, bytes).nanoseconds()));
      if (world.rank() == 0) {
        std::printf("%-44s %12.2f us, predicted %12.2f us\n",
                    detail::text(algorithm.collective, "/", algorithm.name, "/", bytes).c_str(), measured / 1e3,
                    predicted / 1e3);
      }
      if (bytes == 0) break;
    }
  }
  if (world.rank() != 0) return;
  for (const auto& [name, all] : {std::pair{"this", errors}, {"the reference", errors_of_reference}}) {
    std::printf(
        "error as a factor over %zu cells, with %s machine's figures: median %.2f, nine in ten within %.2f, worst "
        "%.2f\n",
        all.size(), name, quantile(all, 0.5), quantile(all, 0.9), quantile(all, 1));
  }
}

// From selection to the finished plan, on the slowest of some ranks at every size.
void time_largest_plans() {
  constexpr int ranks = 131072;
  for (const int ranks_per_node : {1, 64, 128, 192}) {
    const detail::Shape shape = detail::Shape::blocked(ranks, ranks_per_node, 8);
    double slowest = 0;
    for (std::size_t bytes = 8; bytes <= std::size_t{1} << 33U; bytes *= 4) {
      for (const int rank : {0, 1, ranks / 2, ranks - 1}) {
        slowest = std::max(slowest, median_of_rounds([&] {
                             const double start = MPI_Wtime();
                             const auto& best = *ratings(Collective::allreduce, shape, bytes).front().algorithm;
                             detail::compile(
                                 detail::Schedule::build(best.recipe, shape, rank, {Collective::allreduce, bytes / 4}),
                                 65536);
                             return MPI_Wtime() - start;
                           }));
      }
    }
    std::printf("allreduce plan for %d ranks, %d a node: at most %.0f us\n", ranks, ranks_per_node, slowest * 1e6);
  }
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    const mullion::Team world{MPI_COMM_WORLD};
    mullion::bench::compare_with_model(world);
    if (world.rank() == 0) mullion::bench::time_largest_plans();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
