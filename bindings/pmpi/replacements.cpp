// Turns the shim's machine words into each function's own parameters, for its handler. Each replacement is flattened,
// so that a small call stays in registers.
#include <array>
#include <span>
#include <string_view>

#include "bindings/pmpi/handlers.hpp"
#include "bindings/shim/detours.hpp"
#include "bindings/shim/functions.hpp"

namespace mullion::detail {
namespace {

template <class T>
T from_word(Word word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<T>(word);
  }
}

// `Row` tells apart functions that have the same handler and parameters.
template <int Row, class Handler, class Declaration>
struct Replacement;

template <int Row, class Handler, class... Parameters>
struct Replacement<Row, Handler, int(Parameters...)> {
  static inline MpiFunction* next = nullptr;

  static void attach(Detour& detour) {
    next = detour.next;
    detour.replacement = &run;
  }

  [[gnu::flatten]] static int run(MULLION_WORDS) {
    return handle(std::array{MULLION_PASS}, std::index_sequence_for<Parameters...>{});
  }

  template <std::size_t... I>
  static int handle(const auto& words, std::index_sequence<I...> /*positions*/) {
    const auto forward = [](Parameters... arguments) {
      return reinterpret_cast<int (*)(Parameters...)>(reinterpret_cast<void*>(next))(arguments...);
    };
    DropIn* const drop_in = DropIn::current();
    if (drop_in == nullptr) return forward(from_word<Parameters>(words[I])...);
    return Handler::run(*drop_in, forward, from_word<Parameters>(words[I])...);
  }
};

}  // namespace

void mullion_start_drop_in(Detour* detours, std::size_t count) noexcept {
  for (Detour& detour : std::span{detours, count}) {
#define MULLION_ATTACH(function, ...)                    \
  if (detour.name == std::string_view{"MPI_" #function}) \
    Replacement<__COUNTER__, __VA_ARGS__, decltype(PMPI_##function)>::attach(detour);
    MULLION_FUNCTIONS(MULLION_ATTACH)
  }
  DropIn::start();
}

}  // namespace mullion::detail
