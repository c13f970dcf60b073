// The symbols that libmullion_pmpi.so replaces. Each jumps to the drop-in once that runs, and else to the next library.
//
// MPI's Fortran layers call the PMPI_ names, and so does a profiler that comes before this library. So those names are
// replaced too, but only for such callers. Functions for messages, requests and windows are replaced for all.
#include <array>
#include <atomic>

#include "bindings/shim/functions.hpp"
#include "bindings/shim/linkage.hpp"
#include "bindings/shim/loader.hpp"

namespace mullion::detail {
namespace {

int fail_without_mpi(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word) {
  return MPI_ERR_UNSUPPORTED_OPERATION;
}

// A call with all words must never become a jump. The compiler would store the last words again where it found them,
// and for a function with fewer parameters that is the caller's own memory, which another thread may be writing.
[[gnu::always_inline]] inline int call_with_words(MpiFunction* function, MULLION_WORDS) {
  const int status = function(MULLION_PASS);
  __asm__ volatile("");
  return status;
}

// One of MPI's functions under both its names. Threads that look something up at once find the same.
class Symbol {
 public:
  enum class Names : std::uint8_t { both, profiling_name };

  constexpr explicit Symbol(const char* profiling_name, MpiFunction* replacement = nullptr)
      : target_(replacement), profiling_name_(profiling_name) {}
  constexpr Symbol(const char* profiling_name, Names names) : profiling_name_(profiling_name), names_(names) {}

  [[nodiscard]] const char* name() const { return profiling_name_ + (names_ == Names::both ? 1 : 0); }

  MpiFunction* target() {
    MpiFunction* const known = target_.load(std::memory_order_acquire);  // pairs with the store in replace()
    return known != nullptr ? known : find_target();
  }
  void replace(MpiFunction* replacement) { target_.store(replacement, std::memory_order_release); }  // for target()

  // Behind one profiler a second is skipped, whose calls would otherwise come round again.
  MpiFunction* next() { return find(names_ == Names::profiling_name || is_preceded() ? profiling_name_ : name()); }

  // A function has few callers, so the last of each kind is remembered.
  bool serves_profiling_call_from(const void* code) {
    if (code == passed_on_.load(std::memory_order_relaxed)) return false;
    if (code == served_.load(std::memory_order_relaxed)) return true;
    const Caller caller = caller_at(code);
    const bool serves = caller == Caller::fortran_layer || (caller == Caller::other && is_preceded());
    (serves ? served_ : passed_on_) = code;
    return serves;
  }

 private:
  enum class Place : std::uint8_t { unknown, first, preceded };

  static MpiFunction* find(const char* name) {
    void* const found = next_in_link_order(name);
    return found != nullptr ? reinterpret_cast<MpiFunction*>(found) : &fail_without_mpi;
  }

  [[gnu::noinline]] MpiFunction* find_target() {
    MpiFunction* const found = next();
    MpiFunction* expected = nullptr;
    if (found != &fail_without_mpi) target_.compare_exchange_strong(expected, found);
    return found;
  }

  bool is_preceded() {
    if (place_ == Place::unknown) place_ = is_defined_earlier(name()) ? Place::preceded : Place::first;
    return place_ == Place::preceded;
  }

  std::atomic<MpiFunction*> target_{nullptr};  // first, for MULLION_ROUTE_WORDS
  const char* profiling_name_;
  Names names_ = Names::both;
  std::atomic<const void*> served_{nullptr};
  std::atomic<const void*> passed_on_{nullptr};
  std::atomic<Place> place_{Place::unknown};
};

// clang-format off
#define MULLION_DECLARE(name, ...) \
  constinit Symbol symbol_##name{"P" #name}; constinit Symbol symbol_P##name{"P" #name, Symbol::Names::profiling_name};
#define MULLION_LIST(name, ...) &symbol_##name, &symbol_P##name,
#define MULLION_ALL(ROW) \
  MULLION_FUNCTIONS(ROW) MULLION_REQUEST_FUNCTIONS(ROW) MULLION_MESSAGE_FUNCTIONS(ROW) MULLION_BLOCKING_FUNCTIONS(ROW) \
  MULLION_WINDOW_FUNCTIONS(ROW) MULLION_SHORT_WINDOW_FUNCTIONS(ROW)
MULLION_ALL(MULLION_DECLARE)  // NOLINT(readability-identifier-naming)
#define MULLION_DECLARE_HOOK(hook, ...) constinit Symbol hook{"Pmullion_" #hook, &fail_without_mpi};
#define MULLION_LIST_HOOK(hook, ...) &hook,
MULLION_FORTRAN_HOOKS(MULLION_DECLARE_HOOK)
constexpr auto symbols = std::to_array({MULLION_ALL(MULLION_LIST) MULLION_FORTRAN_HOOKS(MULLION_LIST_HOOK)});
// clang-format on

void start_drop_in() {
  static constinit std::atomic<bool> has_started{false};
  DropInStart* const start = has_started.exchange(true) ? nullptr : load_drop_in();
  if (start == nullptr) return;
  std::array<Detour, symbols.size()> detours{};
  for (std::size_t i = 0; i < detours.size(); ++i) detours[i] = {symbols[i]->name(), symbols[i]->next()};
  start(detours.data(), detours.size());
  for (std::size_t i = 0; i < detours.size(); ++i) {
    if (detours[i].replacement != nullptr) symbols[i]->replace(detours[i].replacement);
  }
}

template <Symbol& Init>
int initialize(MULLION_WORDS) {
  const int status = Init.next()(MULLION_PASS);
  if (status == MPI_SUCCESS) start_drop_in();
  return status;
}

// NOLINTBEGIN(readability-identifier-naming)
constinit Symbol symbol_MPI_Init{"PMPI_Init", &initialize<symbol_MPI_Init>};
constinit Symbol symbol_MPI_Init_thread{"PMPI_Init_thread", &initialize<symbol_MPI_Init_thread>};
constinit Symbol symbol_PMPI_Init{"PMPI_Init", Symbol::Names::profiling_name};
constinit Symbol symbol_PMPI_Init_thread{"PMPI_Init_thread", Symbol::Names::profiling_name};
// NOLINTEND(readability-identifier-naming)

}  // namespace

// clang-format off
#define MULLION_REPLACE(name, ...)                                                                              \
  [[gnu::visibility("default")]] int replace_##name(MULLION_WORDS) __asm__(#name);                              \
  [[gnu::visibility("default")]] int replace_P##name(MULLION_WORDS) __asm__("P" #name);                         \
  int replace_##name(MULLION_WORDS) { return call_with_words(symbol_##name.target(), MULLION_PASS); }           \
  int replace_P##name(MULLION_WORDS) {                                                                          \
    const bool serves = symbol_##name.serves_profiling_call_from(__builtin_return_address(0));                  \
    return call_with_words((serves ? symbol_##name : symbol_P##name).target(), MULLION_PASS);                   \
  }

// Six words travel in registers, so this is one jump.
#define MULLION_ROUTE(name)                                                                                     \
  [[gnu::visibility("default")]] int replace_##name(Word, Word, Word, Word, Word, Word) __asm__(#name);         \
  int replace_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                                          \
    void* const target = reinterpret_cast<void*>(symbol_##name.target());                                       \
    return reinterpret_cast<decltype(&replace_##name)>(target)(a, b, c, d, e, f);                               \
  }
#define MULLION_ROUTE_TWO(name, ...) MULLION_ROUTE(name) MULLION_ROUTE(P##name)

// Only assembly can be sure to jump with the further words left where they are, on the stack. The first call of each
// function, and every call on other processors, copies them.
#if defined(__x86_64__)
#define MULLION_ROUTE_WORDS(name)                                                                               \
  [[gnu::used]] int copy_for_##name(MULLION_WORDS) __asm__("mullion_copy_for_" #name);                          \
  int copy_for_##name(MULLION_WORDS) { return call_with_words(symbol_##name.target(), MULLION_PASS); }          \
  [[gnu::used]] void* const place_of_##name __asm__("mullion_place_of_" #name) = &symbol_##name;                \
  __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function; .p2align 4; " #name ":"            \
          ".cfi_startproc; endbr64; mov mullion_place_of_" #name "(%rip), %rax; mov (%rax), %rax;"              \
          "test %rax, %rax; jz mullion_copy_for_" #name "; jmp *%rax; .cfi_endproc;"                            \
          ".size " #name ", . - " #name "; .popsection");
#else
#define MULLION_ROUTE_WORDS(name)                                                                               \
  [[gnu::visibility("default")]] int replace_##name(MULLION_WORDS) __asm__(#name);                              \
  int replace_##name(MULLION_WORDS) { return call_with_words(symbol_##name.target(), MULLION_PASS); }
#endif
#define MULLION_ROUTE_WORDS_TWO(name, ...) MULLION_ROUTE_WORDS(name) MULLION_ROUTE_WORDS(P##name)

#define MULLION_FOLLOW(name, symbol, hook)                                                                      \
  [[gnu::visibility("default")]] void follow_##name(Word, Word, Word, Word, Word) __asm__(symbol);              \
  void follow_##name(Word a, Word b, Word c, Word d, Word e) {                                                  \
    static constinit std::atomic<void*> next{nullptr};                                                          \
    if (next == nullptr) next = next_in_any_library(symbol);                                                    \
    reinterpret_cast<decltype(&follow_##name)>(next.load())(a, b, c, d, e);                                     \
    (hook).target()(a, b, c, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);                                                     \
  }
#define MULLION_FOLLOW_MANGLED(name, NAME, hook)                                                                \
  MULLION_FOLLOW(name, #name, hook) MULLION_FOLLOW(name##_1, #name "_", hook)                                   \
  MULLION_FOLLOW(name##_2, #name "__", hook) MULLION_FOLLOW(name##_f08, #name "_f08_", hook)                    \
  MULLION_FOLLOW(NAME, #NAME, hook)

// NOLINTBEGIN(readability-identifier-naming): as Fortran compilers spell them
MULLION_FOLLOW_MANGLED(mpi_win_get_attr, MPI_WIN_GET_ATTR, after_get_attr)
MULLION_FOLLOW_MANGLED(pmpi_win_get_attr, PMPI_WIN_GET_ATTR, after_get_attr)
MULLION_FOLLOW_MANGLED(mpi_win_set_attr, MPI_WIN_SET_ATTR, after_set_attr)
MULLION_FOLLOW_MANGLED(pmpi_win_set_attr, PMPI_WIN_SET_ATTR, after_set_attr)
// NOLINTEND(readability-identifier-naming)
MULLION_REPLACE(MPI_Init)
MULLION_REPLACE(MPI_Init_thread)
MULLION_FUNCTIONS(MULLION_REPLACE)
MULLION_REQUEST_FUNCTIONS(MULLION_ROUTE_TWO)
MULLION_MESSAGE_FUNCTIONS(MULLION_ROUTE_WORDS_TWO)
MULLION_BLOCKING_FUNCTIONS(MULLION_ROUTE_WORDS_TWO)
MULLION_WINDOW_FUNCTIONS(MULLION_ROUTE_WORDS_TWO)
MULLION_SHORT_WINDOW_FUNCTIONS(MULLION_ROUTE_TWO)
// clang-format on

}  // namespace mullion::detail
