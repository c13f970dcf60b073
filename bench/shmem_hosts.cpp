// Mullion's OpenSHMEM between two hosts, against what a program could do with MPI itself.
#include <shmem.h>

#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "bench/harness/words.hpp"

namespace mullion::bench {
namespace {

constexpr std::size_t table_words = std::size_t{1} << 20U;

// The same table twice: in the symmetric heap, and in a window of MPI's.
struct Tables {
  Tables() {
    MPI_Win_allocate(table_words * sizeof(Word), sizeof(Word), MPI_INFO_NULL, MPI_COMM_WORLD,
                     static_cast<void*>(&in_window), &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  }
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables() {
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    shmem_free(in_heap);
  }

  Word* in_heap = static_cast<Word*>(shmem_malloc(table_words * sizeof(Word)));
  Word* in_window = nullptr;
  MPI_Win window = MPI_WIN_NULL;
};

// Both ranks update so many different random words of the other's table, each from 0 to 1, and then complete them.
double update_at_random(Word* table, std::size_t updates, auto update, auto complete) {
  static const std::vector<std::size_t> order = [] {
    std::vector<std::size_t> indices(table_words);
    std::iota(indices.begin(), indices.end(), 0);
    std::shuffle(indices.begin(), indices.end(), std::mt19937{1});
    return indices;
  }();
  std::fill_n(table, table_words, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = mean_seconds(updates, [&](std::size_t i) {
    update(order[i]);
    if (i + 1 == updates) complete();
  });
  MPI_Barrier(MPI_COMM_WORLD);
  return std::accumulate(table, table + table_words, Word{}) == static_cast<Word>(updates) ? seconds : INFINITY;
}

enum class Flushes : std::uint8_t { after_each, at_the_end };

void add_random_updates(Access access, Flushes flushes) {
  const std::string series = flushes == Flushes::after_each ? "updates_vs_blocking/" : "updates_vs_one_flush/";
  add_cell(series + (access == Access::put ? "put" : "add") + "/8", [=] {
    static constexpr Word one = 1;
    static constexpr std::size_t updates = 10'000;
    const int other = 1 - world().rank();
    const auto tables = std::make_shared<Tables>();
    const auto by_shmem = [=](std::size_t index) {
      (access == Access::put ? shmem_long_p : shmem_long_atomic_add)(tables->in_heap + index, one, other);
    };
    const auto flush = [=] { MPI_Win_flush(other, tables->window); };
    const auto by_mpi = [=](std::size_t index) {
      const auto place = static_cast<MPI_Aint>(index);
      access == Access::put ? MPI_Put(&one, 1, MPI_LONG, other, place, 1, MPI_LONG, tables->window)
                            : MPI_Accumulate(&one, 1, MPI_LONG, other, place, 1, MPI_LONG, MPI_SUM, tables->window);
      if (flushes == Flushes::after_each) flush();
    };
    return Match{[=] { return update_at_random(tables->in_heap, updates, by_shmem, [] { shmem_quiet(); }); },
                 [=] { return update_at_random(tables->in_window, updates, by_mpi, flush); }, [] { return true; }};
  });
}

// The time of one way. Each rank sends back what it got, plus one in the last word.
void add_ping_pong(std::size_t words) {
  add_cell("signal_vs_send/ping_pong/" + std::to_string(words * sizeof(Word)), [=] {
    static constexpr std::size_t trips = 500;
    const int other = 1 - world().rank();
    const std::shared_ptr<Word> data{static_cast<Word*>(shmem_calloc(words, sizeof(Word))), shmem_free};
    const std::shared_ptr<std::uint64_t> signal{static_cast<std::uint64_t*>(shmem_calloc(1, sizeof(std::uint64_t))),
                                                shmem_free};
    const auto play = [=](auto send, auto receive) {
      Word& last = data.get()[words - 1];
      *signal = 0;
      last = 0;
      shmem_barrier_all();
      const double seconds = mean_seconds(trips, [&](std::size_t trip) {
        if (other == 0) receive(trip);
        ++last;
        send();
        if (other == 1) receive(trip);
      });
      shmem_barrier_all();
      return last == 2 * trips ? seconds / 2 : INFINITY;
    };
    const auto count = static_cast<int>(words);
    return Match{
        [=] {
          return play(
              [&] { shmem_long_put_signal(data.get(), data.get(), words, signal.get(), 1, SHMEM_SIGNAL_ADD, other); },
              [&](std::size_t trip) { shmem_signal_wait_until(signal.get(), SHMEM_CMP_GT, trip); });
        },
        [=] {
          return play(
              [&] { MPI_Send(data.get(), count, MPI_LONG, other, 0, MPI_COMM_WORLD); },
              [&](std::size_t) { MPI_Recv(data.get(), count, MPI_LONG, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); });
        },
        [] { return true; }};
  });
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  using namespace mullion::bench;
  MPI_Init(&argc, &argv);
  shmem_init();
  int status = 2;
  if (has_two_ranks()) {
    for (const Flushes flushes : {Flushes::after_each, Flushes::at_the_end}) {
      for (const Access access : {Access::put, Access::fetch_add}) add_random_updates(access, flushes);
    }
    for (const std::size_t words : {1U, 128U, 4096U, 32768U}) add_ping_pong(words);
    status = run_cells(argc, argv);
  }
  shmem_finalize();
  MPI_Finalize();
  return status;
}
