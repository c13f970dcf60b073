// What runs in place of each of MPI's functions. Each is flattened, so that a small call stays in registers.
#include <array>
#include <span>
#include <string_view>
#include <tuple>

#include "bindings/pmpi/parameters.hpp"
#include "bindings/pmpi/take.hpp"
#include "bindings/shim/detours.hpp"

namespace mullion::detail {
namespace {

using Words = std::array<Word, 9>;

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
  static inline MpiFunction* next = nullptr;

  static void attach(Detour& detour) {
    next = detour.next;
    detour.replacement = &run;
  }

  [[gnu::flatten]] static int run(MULLION_WORDS) {
    DropIn* const drop_in = DropIn::current();
    if (drop_in == nullptr) return next(a, b, c, d, e, f, g, h, i);
    return take(*drop_in, {a, b, c, d, e, f, g, h, i}, std::index_sequence_for<Parameters...>{});
  }

  // The buffers are the only parameters that point to void.
  template <std::size_t... I>
  static int take(DropIn& drop_in, const Words& words, std::index_sequence<I...> /*positions*/) {
    return take_or<C>(
        drop_in, call_of(Function<C>{}, from_word<Parameters>(words[I])...), [words](const void* send, void* receive) {
          return std::apply(next, Words{std::same_as<Parameters, const void*> ? reinterpret_cast<Word>(send)
                                        : std::same_as<Parameters, void*>     ? reinterpret_cast<Word>(receive)
                                                                              : words[I]...});
        });
  }
};

// One for each of MPI's functions that free a communicator.
template <int Which>
struct Destructor {
  static inline MpiFunction* next = nullptr;

  static void attach(Detour& detour) {
    next = detour.next;
    detour.replacement = &run;
  }

  static int run(MULLION_WORDS) {
    DropIn* const drop_in = DropIn::current();
    const auto* const communicator = from_word<const MPI_Comm*>(a);
    std::optional<Teams::Freeing> freeing;
    if (drop_in != nullptr && drop_in->teams && communicator != nullptr)
      freeing.emplace(*drop_in->teams, *communicator);
    return next(a, b, c, d, e, f, g, h, i);
  }
};

}  // namespace

void mullion_start_drop_in(Detour* detours, std::size_t count) noexcept {
  for (Detour& detour : std::span{detours, count}) {
#define MULLION_ATTACH(function, collective)             \
  if (detour.name == std::string_view{"MPI_" #function}) \
    Replacement<Collective::collective, decltype(PMPI_##function)>::attach(detour);
    MULLION_FOR_EACH_FUNCTION(MULLION_ATTACH)
#define MULLION_WATCH(function) \
  if (detour.name == std::string_view{"MPI_" #function}) Destructor<__COUNTER__>::attach(detour);
    MULLION_FOR_EACH_DESTRUCTOR(MULLION_WATCH)
  }
  DropIn::start();
}

}  // namespace mullion::detail
