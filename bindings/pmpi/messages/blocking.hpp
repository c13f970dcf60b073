#pragma once

#include <tuple>

#include "bindings/pmpi/drop_in.hpp"

// The handlers of the functions that stay MPI's, and matter only because a rank may be blocked in them. Fallback says
// why it does.
namespace mullion::detail {

/// Returns `call()`, in which MPI may wait for another rank.
template <class Call>
int block_in_mpi(DropIn& drop_in, Call call) {
  if (!drop_in.may_fall_back()) [[likely]] {
    return call();
  }
  const Fallback::Blocking blocking{*drop_in.messages->fallback};
  try {
    drop_in.messages->fallback->prepare_to_block();
  } catch (const std::exception& failure) {
    return DropIn::raise(MPI_COMM_WORLD, failure);
  }
  return call();
}

/// Whether what a handler forwards may wait for another rank.
template <class Handler>
concept ForwardsBlockingCalls = Handler::may_block;

struct MayBlock {
  static constexpr bool may_block = true;
  static int run(DropIn& /*drop_in*/, auto next, auto... arguments) { return next(arguments...); }
};

/// A function that the program may call again and again, until another rank has done something.
struct Poll {
  static int run(DropIn& drop_in, auto next, auto... arguments) {
    drop_in.messages->held.advance();
    return next(arguments...);
  }
};

struct OpenFile {
  static constexpr bool may_block = true;
  static int run(DropIn& drop_in, auto next, auto... arguments) {
    const int status = next(arguments...);
    if (status != MPI_SUCCESS || !drop_in.may_fall_back()) return status;
    try {
      const auto* const made = std::get<sizeof...(arguments) - 1>(std::tuple{arguments...});
      drop_in.messages->fallback->note_open({Fallback::Kind::file, bits_of_handle(*made)});
      return MPI_SUCCESS;
    } catch (const std::exception& failure) {
      return DropIn::raise(MPI_COMM_WORLD, failure);
    }
  }
};

struct CloseFile {
  static int run(DropIn& drop_in, auto next, auto* handle) {
    if (handle == nullptr || !drop_in.may_fall_back()) return next(handle);
    const Fallback::Object object{Fallback::Kind::file, bits_of_handle(*handle)};
    const int status = next(handle);
    if (status == MPI_SUCCESS) drop_in.messages->fallback->note_closed(object);
    return status;
  }
};

}  // namespace mullion::detail
