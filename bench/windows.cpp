// MPI's one-sided calls on a window from MPI_Win_allocate, with the drop-in and without. Rank 0 accesses rank 1's part.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <numeric>
#include <vector>

#include "bench/harness/contest.hpp"
#include "bench/harness/memory.hpp"
#include "bench/harness/system_mpi.hpp"

namespace mullion::bench {
namespace {

// clang-format off
#define MULLION_CALLS(CALL)                                                                                      \
  CALL(Win_allocate) CALL(Win_free) CALL(Win_lock) CALL(Win_unlock) CALL(Win_flush) CALL(Win_fence) CALL(Put) \
  CALL(Get) CALL(Accumulate) CALL(Fetch_and_op) CALL(Compare_and_swap) CALL(Barrier)
#define MULLION_MEMBER(name) decltype(&MPI_##name) name;  // NOLINT(bugprone-macro-parentheses)
#define MULLION_OURS(name) &MPI_##name,
#define MULLION_THEIRS(name) MULLION_MPIS_OWN(MPI_##name),
struct Calls { MULLION_CALLS(MULLION_MEMBER) };  // NOLINT(readability-identifier-naming): MPI's names
// clang-format on

constexpr int row = 64;  // doubles
constexpr int doubles = 1 << 15;

int world_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// One side's window, with what its calls need.
struct Side {
  explicit Side(const Calls& its) : calls(its) {
    calls.Win_allocate(doubles * sizeof(double), sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD,
                       static_cast<void*>(&part), &window);
  }
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  ~Side() { calls.Win_free(&window); }

  Calls calls;
  MPI_Win window = MPI_WIN_NULL;
  double* part = nullptr;
  std::vector<double> ones = std::vector<double>(doubles, 1);
  std::vector<double> results = std::vector<double>(doubles);
};

enum class Callers : std::uint8_t { first_with_flush, first, all };

// `sum` is what rank 1's part adds up to after so many calls, from zeros.
template <class Call>
void add_call(const std::string& name, Callers callers, int count, Call call, double (*sum)(int calls)) {
  add_cell(name, [=] {
    const auto is_right = std::make_shared<bool>();
    const auto round_of = [=](const Calls& calls) -> Round {
      return [=, side = std::make_shared<Side>(calls)] {
        const bool is_first = world_rank() == 0;
        const bool flushes = callers == Callers::first_with_flush;
        std::fill_n(side->part, doubles, 0.0);
        calls.Barrier(MPI_COMM_WORLD);
        if (is_first && flushes) calls.Win_lock(MPI_LOCK_SHARED, 1, 0, side->window);
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < count && (is_first || callers == Callers::all); ++i) {
          call(*side);
          if (flushes) calls.Win_flush(1, side->window);
        }
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        if (is_first && flushes) calls.Win_unlock(1, side->window);
        calls.Barrier(MPI_COMM_WORLD);
        *is_right = world_rank() != 1 || std::accumulate(side->part, side->part + doubles, 0.0) == sum(count);
        return time.count() / count;
      };
    };
    return Match{round_of({MULLION_CALLS(MULLION_OURS)}), round_of({MULLION_CALLS(MULLION_THEIRS)}),
                 [=] { return *is_right; }};
  });
}

template <int Length>
void add_accumulate() {
  MPI_Datatype patch = MPI_DATATYPE_NULL;
  MPI_Type_vector(Length, Length, row, MPI_DOUBLE, &patch);
  MPI_Type_commit(&patch);
  add_call(
      "calls/accumulate/" + std::to_string(Length) + "x" + std::to_string(Length), Callers::first_with_flush, 2000,
      [=](Side& s) {
        s.calls.Accumulate(s.ones.data(), Length * Length, MPI_DOUBLE, 1, 0, 1, patch, MPI_SUM, s.window);
      },
      [](int calls) { return 1.0 * calls * Length * Length; });
}

void add_cells() {
  using enum Callers;
  const auto none = [](int /*calls*/) { return 0.0; };
  const auto one = [](int /*calls*/) { return 1.0; };
  const auto put = [](Side& s) { s.calls.Put(s.ones.data(), 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, s.window); };
  add_call("calls/put/8", first_with_flush, 20000, put, one);
  add_call(
      "calls/fetch_and_op/8", first_with_flush, 20000,
      [](Side& s) { s.calls.Fetch_and_op(s.ones.data(), s.results.data(), MPI_DOUBLE, 1, 0, MPI_SUM, s.window); },
      [](int calls) { return 1.0 * calls; });
  add_accumulate<7>();
  add_accumulate<40>();
  add_call(
      "calls/lock_put_unlock/8", first, 10000,
      [=](Side& s) {
        s.calls.Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, s.window);
        put(s);
        s.calls.Win_unlock(1, s.window);
      },
      one);
  add_call(
      "calls/fence/0", all, 10000, [](Side& s) { s.calls.Win_fence(0, s.window); }, none);

  add_call(
      "others/get/8", first_with_flush, 20000,
      [](Side& s) { s.calls.Get(s.results.data(), 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, s.window); }, none);
  add_call(
      "others/compare_and_swap/4", first_with_flush, 20000,
      [](Side& s) {
        s.calls.Compare_and_swap(&s.results[2], &s.results[1], s.results.data(), MPI_INT32_T, 1, 0, s.window);
      },
      none);  // Open MPI 4 crashes with 64 bits.
  add_call(
      "others/put/4096", first_with_flush, 5000,
      [](Side& s) { s.calls.Put(s.ones.data(), 512, MPI_DOUBLE, 1, 0, 512, MPI_DOUBLE, s.window); },
      [](int /*calls*/) { return 512.0; });
  add_call(
      "others/put/262144", first_with_flush, 200,
      [](Side& s) { s.calls.Put(s.ones.data(), doubles, MPI_DOUBLE, 1, 0, doubles, MPI_DOUBLE, s.window); },
      [](int /*calls*/) { return 1.0 * doubles; });
  add_call(
      "others/accumulate/262144", first_with_flush, 200,
      [](Side& s) {
        s.calls.Accumulate(s.ones.data(), doubles, MPI_DOUBLE, 1, 0, doubles, MPI_DOUBLE, MPI_SUM, s.window);
      },
      [](int calls) { return 1.0 * doubles * calls; });
  add_call(
      "lifetime/allocate_and_free/4096", all, 200,
      [](Side& s) {
        void* base = nullptr;
        MPI_Win window = MPI_WIN_NULL;
        s.calls.Win_allocate(4096, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
        s.calls.Win_free(&window);
      },
      none);
}

// Of 300 windows, the oldest is replaced again and again.
void print_growth() {
  std::vector<MPI_Win> alive(300, MPI_WIN_NULL);
  const auto replace = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      MPI_Win& window = alive[i % alive.size()];
      char* base = nullptr;
      const std::size_t bytes = i % 7 * 1000;
      if (window != MPI_WIN_NULL) MPI_Win_free(&window);
      MPI_Win_allocate(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base),
                       &window);
      std::fill_n(base, bytes, 1);
    }
    return proportional_kibibytes();
  };
  const auto before = replace(2100);
  const auto after = replace(21000);
  if (world_rank() == 0)
    std::printf("A rank grows by %.0f KiB over 21,000 windows\n", static_cast<double>(after - before));
  for (MPI_Win& window : alive) MPI_Win_free(&window);
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2) {
    std::fputs("This benchmark needs two ranks.\n", stderr);
    return MPI_Finalize(), 2;
  }
  mullion::bench::add_cells();
  const int status = mullion::bench::run_cells(argc, argv);
  mullion::bench::print_growth();
  MPI_Finalize();
  return status;
}
