// Many communicators with a few collectives on each, with the drop-in and without.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bench/harness/contest.hpp"
#include "bench/harness/memory.hpp"
#include "bench/harness/system_mpi.hpp"

namespace mullion::bench {
namespace {

// The drop-in's attribute makes a duplicate cost more, so MPI's side has a parent that the drop-in has not seen.
struct Calls {
  MPI_Comm parent;
  decltype(&MPI_Comm_dup) duplicate;
  decltype(&MPI_Comm_free) free;
  decltype(&MPI_Barrier) barrier;
  decltype(&MPI_Bcast) broadcast;
  decltype(&MPI_Allreduce) allreduce;
  decltype(&MPI_Reduce) reduce;
};

struct Workload {
  std::size_t communicators;
  std::size_t alive_at_once;
  int doubles;  // in each of its two sums, or 0 for just one allreduce of one
  bool is_right = true;

  void use(const Calls& calls, MPI_Comm communicator, std::vector<double>& ones) {
    int ranks = 0;
    MPI_Comm_size(communicator, &ranks);
    if (doubles == 0) {
      double one = 1;
      calls.allreduce(MPI_IN_PLACE, &one, 1, MPI_DOUBLE, MPI_SUM, communicator);
      is_right = is_right && one == ranks;
      return;
    }
    std::ranges::fill(ones, 1.0);
    int token = 7;
    calls.broadcast(&token, 1, MPI_INT, 0, communicator);
    calls.allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, communicator);
    double norm = 1;
    calls.reduce(ones.data(), &norm, 1, MPI_DOUBLE, MPI_SUM, 0, communicator);
    for (int sum = 0; sum < 2; ++sum)
      calls.allreduce(MPI_IN_PLACE, ones.data(), doubles, MPI_DOUBLE, MPI_SUM, communicator);
    calls.barrier(communicator);
    is_right = is_right && token == 7 * ranks && ones.back() == ranks * ranks;
  }

  double seconds_for_each(const Calls& calls) {
    std::vector<MPI_Comm> alive(alive_at_once);
    std::vector<double> ones(static_cast<std::size_t>(doubles));
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t made = 0; made < communicators; made += alive.size()) {
      for (MPI_Comm& communicator : alive) calls.duplicate(calls.parent, &communicator);
      for (MPI_Comm communicator : alive) use(calls, communicator, ones);
      for (MPI_Comm& communicator : alive) calls.free(&communicator);
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(communicators);
  }
};

Calls calls_with_drop_in() {
  return {MPI_COMM_WORLD, &MPI_Comm_dup, &MPI_Comm_free, &MPI_Barrier, &MPI_Bcast, &MPI_Allreduce, &MPI_Reduce};
}

Calls calls_without() {
  static MPI_Comm parent = MPI_COMM_NULL;
  if (parent == MPI_COMM_NULL) MULLION_MPIS_OWN(MPI_Comm_split)(MPI_COMM_WORLD, 0, 0, &parent);
  return {parent,
          MULLION_MPIS_OWN(MPI_Comm_dup),
          MULLION_MPIS_OWN(MPI_Comm_free),
          MULLION_MPIS_OWN(MPI_Barrier),
          MULLION_MPIS_OWN(MPI_Bcast),
          MULLION_MPIS_OWN(MPI_Allreduce),
          MULLION_MPIS_OWN(MPI_Reduce)};
}

[[maybe_unused]] void print_memory() {
  constexpr std::size_t alive = 2000;
  std::vector<MPI_Comm> held;
  held.reserve(2 * alive);
  const auto kibibytes_for_each = [&](const Calls& calls) {
    Workload workload{alive, alive, 0};
    std::vector<double> none;
    const long before = proportional_kibibytes();
    for (std::size_t i = 0; i < alive; ++i) {
      calls.duplicate(calls.parent, &held.emplace_back());
      workload.use(calls, held.back(), none);
    }
    return static_cast<double>(proportional_kibibytes() - before) / alive;
  };
  const double without = kibibytes_for_each(calls_without());
  const double with = kibibytes_for_each(calls_with_drop_in());
  for (MPI_Comm& communicator : held) MPI_Comm_free(&communicator);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    std::printf("Each of %zu live communicators: %.1f KiB without the drop-in, %.1f with it\n", alive, without, with);
}

void add_workload(const std::string& name, Workload workload) {
  add_cell("communicators/" + name + "/" + std::to_string(workload.doubles), [=] {
    const auto state = std::make_shared<Workload>(workload);
    const Calls ours = calls_with_drop_in();
    const Calls theirs = calls_without();
    return Match{[=] { return state->seconds_for_each(ours); }, [=] { return state->seconds_for_each(theirs); },
                 [=] { return state->is_right; }};
  });
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
#ifdef OPEN_MPI  // MPICH has too few contexts for both sides.
  mullion::bench::print_memory();
#endif
  for (const int doubles : {0, 1, 1000, 30000}) {
    mullion::bench::add_workload("10000_in_turn", {10000, 1, doubles});
    mullion::bench::add_workload("1000_held", {1000, 1000, doubles});
  }
  const int status = mullion::bench::run_cells(argc, argv);
  MPI_Finalize();
  return status;
}
