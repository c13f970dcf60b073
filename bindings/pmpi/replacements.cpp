// Gives the shim a function for each row of the table, which calls that row's handler. Each is flattened, so that a
// small call stays in registers.
#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "bindings/pmpi/completion.hpp"
#include "bindings/pmpi/handlers.hpp"
#include "bindings/pmpi/messages/blocking.hpp"
#include "bindings/pmpi/messages/handlers.hpp"
#include "bindings/pmpi/windows/handlers.hpp"
#include "bindings/shim/detours.hpp"
#include "bindings/shim/functions.hpp"

namespace mullion::detail {
namespace {

template <class To, class From>
To* function_cast(From* function) {
  return reinterpret_cast<To*>(reinterpret_cast<void*>(function));
}

// `Row` tells apart functions that have the same handler and parameters.
template <int Row, class Handler, class Declaration>
struct Replacement;

template <int Row, class Handler, class... Parameters>
struct Replacement<Row, Handler, int(Parameters...)> {
  static inline int (*next)(Parameters...) = nullptr;

  static void attach(Detour& detour) {
    next = function_cast<int(Parameters...)>(detour.next);
    detour.replacement = function_cast<MpiFunction>(&run);
  }

  [[gnu::flatten]] static int run(Parameters... arguments) {
    DropIn* const drop_in = DropIn::current();
    if (drop_in == nullptr) return next(arguments...);
    const auto forward = [=](Parameters... forwarded) {
      if constexpr (ForwardsBlockingCalls<Handler>) {
        return block_in_mpi(*drop_in, [&] { return next(forwarded...); });
      } else {
        return next(forwarded...);
      }
    };
    return Handler::run(*drop_in, forward, arguments...);
  }
};

// MPI may refuse a ready send whose receive it does not know of, and a held one is such.
void forward_ready_sends_as_standard(std::span<Detour> detours) {
  for (Detour& ready : detours) {
    for (const auto& [word, plain] : {std::pair{"_Rsend", "_Send"}, {"_Irsend", "_Isend"}}) {
      std::string name = ready.name;
      const std::size_t place = name.find(word);
      if (place == std::string::npos) continue;
      name.replace(place, std::string_view{word}.size(), plain);
      ready.next = std::ranges::find(detours, name, &Detour::name)->next;
    }
  }
}

}  // namespace

void mullion_start_drop_in(Detour* detours, std::size_t count) noexcept {
  DropIn::start();
  const DropIn* const drop_in = DropIn::current();
  const bool may_fall_back = drop_in != nullptr && drop_in->may_fall_back();
  if (may_fall_back) forward_ready_sends_as_standard({detours, count});
  for (Detour& detour : std::span{detours, count}) {
    const std::string_view name = detour.name;
#define MULLION_ATTACH_AS(symbol, function, ...) \
  if (name == symbol) Replacement<__COUNTER__, __VA_ARGS__, decltype(function)>::attach(detour);
#define MULLION_ATTACH(function, ...) MULLION_ATTACH_AS(#function, function, __VA_ARGS__)
#define MULLION_ATTACH_BOTH(function, ...) \
  MULLION_ATTACH_AS(#function, function, __VA_ARGS__) MULLION_ATTACH_AS("P" #function, function, __VA_ARGS__)
#define MULLION_ATTACH_HOOK(hook, handler) \
  if (name == "mullion_" #hook) Replacement<__COUNTER__, handler, FortranHook>::attach(detour);
#define MULLION_ATTACH_PASSED_ON(function, ...) \
  if constexpr (ForwardsBlockingCalls<__VA_ARGS__>) MULLION_ATTACH_AS("P" #function, function, MayBlock)
    MULLION_FUNCTIONS(MULLION_ATTACH)
    MULLION_REQUEST_FUNCTIONS(MULLION_ATTACH_BOTH)
    MULLION_MESSAGE_FUNCTIONS(MULLION_ATTACH_BOTH)
    MULLION_WINDOW_FUNCTIONS(MULLION_ATTACH_BOTH)
    MULLION_SHORT_WINDOW_FUNCTIONS(MULLION_ATTACH_BOTH)
    MULLION_FORTRAN_HOOKS(MULLION_ATTACH_HOOK)
    if (!may_fall_back) continue;
    MULLION_BLOCKING_FUNCTIONS(MULLION_ATTACH_BOTH)
    MULLION_FUNCTIONS(MULLION_ATTACH_PASSED_ON)
  }
}

}  // namespace mullion::detail
