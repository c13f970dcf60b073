#pragma once

#include <tuple>

#include "bindings/pmpi/parameters.hpp"
#include "bindings/pmpi/take_small.hpp"

// What the drop-in does in place of each kind of MPI function. A handler's run() gets the function's own parameters,
// and `next`, which takes the same ones and makes the call that the program would have made without the drop-in.
// One whose `next` may wait for another rank says so by `may_block`.
namespace mullion::detail {

/// A blocking collective.
template <Collective C>
struct Take {
  static constexpr bool may_block = true;
  template <class... Parameters>
  static int run(DropIn& drop_in, auto next, Parameters... arguments) {
    if constexpr (index_of(C) < basic_collective_count) {
      const MpiCall mpi = call_of(Function<C>{}, arguments...);
      try {
        if (take_if_small<C>(drop_in, mpi)) return MPI_SUCCESS;
      } catch (const std::exception& failure) {
        return DropIn::raise(mpi.communicator, failure);
      }
    }
    return run_any(drop_in, next, arguments...);
  }

  // Apart, so that a small call pays for none of its registers and stack.
  template <class... Parameters>
  [[gnu::noinline, gnu::flatten]] static int run_any(DropIn& drop_in, auto next, Parameters... arguments) {
    return take_or<C>(drop_in, call_of(Function<C>{}, arguments...), [=](const void* send, void* receive) {
      const auto with_buffers = [&]<class T>(T argument) {  // They are the only parameters that point to void.
        if constexpr (std::same_as<T, const void*>) {
          return send;
        } else if constexpr (std::same_as<T, void*>) {
          return receive;
        } else {
          return argument;
        }
      };
      return next(with_buffers(arguments)...);
    });
  }
};

/// A collective whose parameters are those of its blocking form, then `Further` others, of which the last is its
/// request.
template <Collective C, MpiForm F, std::size_t Further>
struct TakeDeferred {
  static constexpr bool may_block = F == MpiForm::persistent;
  template <class... Parameters>
  static int run(DropIn& drop_in, auto next, Parameters... arguments) {
    const std::tuple all{arguments...};
    const UnevenMpiCall mpi{blocking_call_in(all, std::make_index_sequence<sizeof...(Parameters) - Further>{})};
    const auto forward = [&] { return std::apply(next, all); };
    return defer_or(drop_in, {C, F}, mpi, std::get<sizeof...(Parameters) - 1>(all), std::cref(forward));
  }

  template <std::size_t... I>
  static auto blocking_call_in(const auto& all, std::index_sequence<I...> /*positions*/) {
    return call_of(Function<C>{}, std::get<I>(all)...);
  }
};

template <Collective C>
using TakeNonblocking = TakeDeferred<C, MpiForm::nonblocking, 1>;
template <Collective C>
using TakePersistent = TakeDeferred<C, MpiForm::persistent, 2>;

/// Who calls a constructor: all ranks of its first parameter, or just the new communicator's.
enum class Over : std::uint8_t { parent, members };

/// A function that makes a communicator, and returns it in its last parameter.
template <Over Callers>
struct Make {
  static constexpr bool may_block = true;
  template <class... Parameters>
  static int run(DropIn& drop_in, auto next, Parameters... arguments) {
    const int status = [&] {
      const Communicators::Making making;
      return next(arguments...);
    }();
    if (status != MPI_SUCCESS || !drop_in.communicators) return status;

    const std::tuple all{arguments...};
    MPI_Comm parent = MPI_COMM_NULL;
    if constexpr (Callers == Over::parent) parent = std::get<0>(all);
    MPI_Comm made = *std::get<sizeof...(Parameters) - 1>(all);
    try {
      drop_in.communicators->adopt(parent, made);
      return MPI_SUCCESS;
    } catch (const std::exception& failure) {
      return DropIn::raise(made != MPI_COMM_NULL ? made : MPI_COMM_SELF, failure);
    }
  }
};

/// A function that duplicates its first parameter, or starts to.
template <MpiForm F>
struct Duplicate {
  static constexpr bool may_block = F == MpiForm::blocking;
  static int run(DropIn& drop_in, auto next, MPI_Comm parent, auto... others) {
    std::optional<CommunicatorState> duplicate;
    try {
      if (drop_in.communicators) duplicate = drop_in.communicators->next_duplicate(parent);
    } catch (const std::exception& failure) {
      return DropIn::raise(parent, failure);
    }
    const Communicators::Making making{std::move(duplicate)};
    return next(parent, others...);
  }
};

/// A function that frees a communicator, and may wait for its other ranks.
struct Disconnect {
  static constexpr bool may_block = true;
  static int run(DropIn& drop_in, auto next, MPI_Comm* communicator) {
    if (!drop_in.communicators || communicator == nullptr) return next(communicator);
    const Communicators::Freeing freeing{*drop_in.communicators, *communicator};
    return next(communicator);
  }
};

struct Free {
  static int run(DropIn& drop_in, auto next, MPI_Comm* communicator) {
    try {
      if (drop_in.may_fall_back() && communicator != nullptr)
        drop_in.messages->fallback->prepare_to_free(*communicator);
    } catch (const std::exception& failure) {
      return DropIn::raise(*communicator, failure);
    }
    return Disconnect::run(drop_in, next, communicator);
  }
};

}  // namespace mullion::detail
