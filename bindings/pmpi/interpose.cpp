// The symbols that libmullion_pmpi.so replaces. Each is flattened, so that a small call stays in registers.
//
// They take their arguments as nine machine words, which is how every 64-bit Linux passes up to nine integers and
// pointers. So a call can be passed on whole even in a program built for another MPI, whose handles may be wider.
//
// MPI's Fortran layers call PMPI_ names directly. So those are replaced too, but only for that caller.
#include <mpi.h>

#include <array>
#include <atomic>
#include <tuple>

#include "bindings/pmpi/linkage.hpp"
#include "bindings/pmpi/parameters.hpp"
#include "bindings/pmpi/take.hpp"

namespace mullion::detail {
namespace {

using Word = std::uintptr_t;
using Words = std::array<Word, 9>;
static_assert(sizeof(Word) == sizeof(MPI_Count));

// One symbol of the next library's.
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  int operator()(const Words& words) {
    if (function_.load(std::memory_order_relaxed) == nullptr) function_ = next_in_link_order(name_);
    auto* const function =
        reinterpret_cast<int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word)>(function_.load());
    return function != nullptr ? std::apply(function, words) : MPI_ERR_UNSUPPORTED_OPERATION;
  }

  // A function has few callers, so the last of each kind is remembered.
  bool is_called_from_fortran(const void* caller) {
    if (caller == other_caller_.load(std::memory_order_relaxed)) return false;
    if (caller == fortran_caller_.load(std::memory_order_relaxed)) return true;
    const bool is_fortran = is_in_fortran_layer(caller);
    (is_fortran ? fortran_caller_ : other_caller_) = caller;
    return is_fortran;
  }

 private:
  const char* name_;
  std::atomic<void*> function_{nullptr};
  std::atomic<const void*> fortran_caller_{nullptr};
  std::atomic<const void*> other_caller_{nullptr};
};

template <class T>
T from_word(Word word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<T>(word);
  }
}

template <Collective C, class Declaration>
struct Replacement;

template <Collective C, class... Parameters>
struct Replacement<C, int(Parameters...)> {
  static int run(Next& next, const Words& words) {
    DropIn* const drop_in = DropIn::current();
    return drop_in != nullptr ? take(*drop_in, next, words, std::index_sequence_for<Parameters...>{}) : next(words);
  }

  // The buffers are the only parameters that point to void.
  template <std::size_t... I>
  static int take(DropIn& drop_in, Next& next, const Words& words, std::index_sequence<I...> /*positions*/) {
    return take_or<C>(drop_in, call_of(Function<C>{}, from_word<Parameters>(words[I])...),
                      [&next, words](const void* send, void* receive) {
                        return next({std::same_as<Parameters, const void*> ? reinterpret_cast<Word>(send)
                                     : std::same_as<Parameters, void*>     ? reinterpret_cast<Word>(receive)
                                                                           : words[I]...});
                      });
  }
};

struct Initialization {
  static int run(Next& next, const Words& words) {
    const int status = next(words);
    if (status == MPI_SUCCESS && check_programs_mpi()) DropIn::start();
    return status;
  }
};

}  // namespace

// clang-format off
#define MULLION_WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i

#define MULLION_REPLACE(name, ...)                                                                                    \
  [[gnu::visibility("default")]] int replace_##name(MULLION_WORDS) __asm__("MPI_" #name);                             \
  [[gnu::visibility("default")]] int replace_fortran_##name(MULLION_WORDS) __asm__("PMPI_" #name);                    \
  [[gnu::flatten]] int replace_##name(MULLION_WORDS) {                                                                \
    static constinit Next next{"MPI_" #name};                                                                         \
    return __VA_ARGS__::run(next, {a, b, c, d, e, f, g, h, i});                                                       \
  }                                                                                                                   \
  int replace_fortran_##name(MULLION_WORDS) {                                                                         \
    static constinit Next next{"PMPI_" #name};                                                                        \
    if (!next.is_called_from_fortran(__builtin_return_address(0))) return next({a, b, c, d, e, f, g, h, i});          \
    const int status = replace_##name(a, b, c, d, e, f, g, h, i);                                                     \
    __asm__ volatile("");  /* No tail call, or a profiler's own PMPI_ call could seem to come from Fortran. */        \
    return status;                                                                                                    \
  }

#define MULLION_REPLACE_ONE(name, collective) \
  MULLION_REPLACE(name, Replacement<Collective::collective, decltype(PMPI_##name)>)

#if MPI_VERSION >= 4
#define MULLION_REPLACE_BOTH(name, collective) MULLION_REPLACE_ONE(name, collective) MULLION_REPLACE_ONE(name##_c, collective)
#else
#define MULLION_REPLACE_BOTH(name, collective) MULLION_REPLACE_ONE(name, collective)
#endif

MULLION_REPLACE(Init, Initialization)
MULLION_REPLACE(Init_thread, Initialization)
MULLION_REPLACE_ONE(Barrier, barrier)
MULLION_REPLACE_BOTH(Bcast, broadcast)
MULLION_REPLACE_BOTH(Reduce, reduce)
MULLION_REPLACE_BOTH(Allreduce, allreduce)
MULLION_REPLACE_BOTH(Reduce_scatter_block, reduce_scatter)
MULLION_REPLACE_BOTH(Allgather, allgather)
MULLION_REPLACE_BOTH(Alltoall, alltoall)
MULLION_REPLACE_BOTH(Gather, gather)
MULLION_REPLACE_BOTH(Scatter, scatter)
MULLION_REPLACE_BOTH(Scan, scan)
MULLION_REPLACE_BOTH(Exscan, exscan)
MULLION_REPLACE_BOTH(Allgatherv, allgatherv)
MULLION_REPLACE_BOTH(Alltoallv, alltoallv)
MULLION_REPLACE_BOTH(Gatherv, gatherv)
MULLION_REPLACE_BOTH(Scatterv, scatterv)
MULLION_REPLACE_BOTH(Reduce_scatter, reduce_scatterv)
// clang-format on

}  // namespace mullion::detail
