// Two ranks of a node against Open MPI's OpenSHMEM: first on regions, and then by Mullion's own OpenSHMEM.
#include <dlfcn.h>
#include <shmem.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

#include "bench/harness/words.hpp"

namespace mullion::bench {
namespace {

// Its puts are not even waited for.
class ShmemContender {
 public:
  ShmemContender() : words_(static_cast<Word*>(shmem_malloc(contested_words * sizeof(Word))), shmem_free) {}

  void put(std::size_t index, Word value) const { shmem_long_p(words_.get() + index, value, 1); }
  [[nodiscard]] Word get(std::size_t index) const { return shmem_long_g(words_.get() + index, 1); }
  [[nodiscard]] Word fetch_add(std::size_t index) const {
    return shmem_long_atomic_fetch_add(words_.get() + index, 1, 1);
  }
  void finish() const { shmem_quiet(); }
  [[nodiscard]] std::span<Word> own() const { return {words_.get(), contested_words}; }

 private:
  std::unique_ptr<Word, void (*)(void*)> words_;
};

// One of the two libraries, whose functions have the same names. Both are called by pointer.
struct Library {
  template <class Function>
  Function* find(Function* /*declared*/, const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle, name));
  }

  void* handle;
};
#define MULLION_FROM(library, name) (library).find(&(name), #name)

const Library& mullions() {
  static const Library library{dlopen(MULLION_SHMEM_FILE, RTLD_NOW | RTLD_LOCAL)};
  return library;
}

constexpr std::size_t heap_words = std::size_t{1} << 17U;

// What a cell's calls work on. A round begins with ones in `cells` and twos in `local`, and ends with a quiet.
struct Side {
  explicit Side(const Library& its)
      : library(its),
        memory(static_cast<Word*>(MULLION_FROM(its, shmem_calloc)(3 * heap_words, sizeof(Word))),
               MULLION_FROM(its, shmem_free)) {}

  Library library;
  std::unique_ptr<Word, void (*)(void*)> memory;
  Word* cells = memory.get();
  Word* results = cells + heap_words;
  Word* work = results + heap_words;
  std::vector<Word> local = std::vector<Word>(heap_words);
};

enum class Callers : std::uint8_t { first, both };

// `bind(side)` gives the call, which takes its number. `is_right(side, calls)` judges this rank's memory after a round.
void add_call(const std::string& name, Callers callers, std::size_t calls, auto bind, auto is_right) {
  add_cell("openshmem/" + name, [=] {
    const auto round_of = [=](const Library& library) -> Round {
      return [=, side = std::make_shared<Side>(library)] {
        std::fill_n(side->cells, heap_words, 1);
        std::ranges::fill(side->local, 2);
        const auto barrier_all = MULLION_FROM(side->library, shmem_barrier_all);
        barrier_all();
        const double seconds = callers == Callers::both || world().rank() == 0 ? mean_seconds(calls, bind(*side)) : 0;
        barrier_all();
        return is_right(*side, static_cast<Word>(calls)) ? seconds : INFINITY;
      };
    };
    return Match{round_of(mullions()), round_of({RTLD_DEFAULT}), [] { return true; }};
  });
}

void add_transfers() {
  constexpr std::size_t calls = 20'480;
  const auto target_has = [](Word value) {
    return [=](Side& s, Word) { return world().rank() == 0 || s.cells[0] == value; };
  };
  const auto origin_has = [](Word value) {
    return [=](Side& s, Word) { return world().rank() == 1 || s.local[0] == value; };
  };
  // clang-format off
  add_call("p/8", Callers::first, calls, [](Side& s) {
    return [&s, p = MULLION_FROM(s.library, shmem_long_p)](std::size_t i) { p(s.cells + i % contested_words, 2, 1); };
  }, target_has(2));
  add_call("g/8", Callers::first, calls, [](Side& s) {
    return [&s, g = MULLION_FROM(s.library, shmem_long_g)](std::size_t i) { s.local[0] = g(s.cells + i % contested_words, 1); };
  }, origin_has(1));
  for (const std::size_t bytes : {8U, 512U, 4U << 10U, 32U << 10U, 1U << 20U}) {
    const std::size_t count = std::min(calls, (64U << 20U) / bytes);
    add_call("put/" + std::to_string(bytes), Callers::first, count, [=](Side& s) {
      return [&s, bytes, put = MULLION_FROM(s.library, shmem_putmem)](std::size_t) { put(s.cells, s.local.data(), bytes, 1); };
    }, target_has(2));
    add_call("get/" + std::to_string(bytes), Callers::first, count, [=](Side& s) {
      return [&s, bytes, get = MULLION_FROM(s.library, shmem_getmem)](std::size_t) { get(s.local.data(), s.cells, bytes, 1); };
    }, origin_has(1));
  }
  add_call("add/8", Callers::first, calls, [](Side& s) {
    return [&s, add = MULLION_FROM(s.library, shmem_long_atomic_add)](std::size_t) { add(s.cells, 1, 1); };
  }, target_has(1 + calls));
  add_call("fetch_add/8", Callers::first, calls, [](Side& s) {
    return [&s, add = MULLION_FROM(s.library, shmem_long_atomic_fetch_add)](std::size_t) { s.local[0] = add(s.cells, 1, 1); };
  }, origin_has(calls));
  add_call("compare_swap/8", Callers::first, calls, [](Side& s) {
    return [&s, swap = MULLION_FROM(s.library, shmem_long_atomic_compare_swap)](std::size_t i) {
      s.local[0] = swap(s.cells, static_cast<Word>(i + 1), static_cast<Word>(i + 2), 1);
    };
  }, origin_has(calls));
  // clang-format on
}

// Open MPI's library has only the calls on active sets. Those alternate between two work arrays, as they must.
void add_collectives() {
  static std::array<std::array<long, SHMEM_REDUCE_SYNC_SIZE>, 2> syncs;
  for (auto& sync : syncs) sync.fill(SHMEM_SYNC_VALUE);
  // clang-format off
  add_call("barrier_all/0", Callers::both, 5000, [](Side& s) {
    return [barrier_all = MULLION_FROM(s.library, shmem_barrier_all)](std::size_t) { barrier_all(); };
  }, [](Side&, Word) { return true; });
  for (const int count : {1, 64, 4096, static_cast<int>(heap_words)}) {
    add_call("sum/" + std::to_string(static_cast<std::size_t>(count) * sizeof(Word)), Callers::both, count < 4096 ? 2000 : 50, [=](Side& s) {
      return [&s, count, sum = MULLION_FROM(s.library, shmem_long_sum_to_all)](std::size_t i) {
        sum(s.results, s.cells, count, 0, 0, 2, s.work, syncs[i % 2].data());
      };
    }, [=](Side& s, Word) { return std::exchange(s.results[count - 1], 0) == 2; });
  }
  // clang-format on
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  using namespace mullion::bench;
  setenv("OMPI_MCA_memory", "^patcher", 0);  // or else any program crashes in shmem_finalize of Open MPI 4.1.4
  shmem_init();                              // Open MPI's starts MPI too
  int status = 2;
  if (has_two_ranks()) {
    add_word_cells("shmem", [] { return std::make_shared<ShmemContender>(); });
    MULLION_FROM(mullions(), shmem_init)();
    add_transfers();
    add_collectives();
    status = run_cells(argc, argv);
    MULLION_FROM(mullions(), shmem_finalize)();
  }
  shmem_finalize();
  return status;
}
