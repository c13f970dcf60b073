#pragma once

#include <array>
#include <bitset>
#include <string>

#include "lib/collective.hpp"

// MPI's functions, as settings and reports name them.
namespace mullion::detail {

enum class MpiForm : std::uint8_t { blocking, nonblocking, persistent };
inline constexpr std::array mpi_forms{MpiForm::blocking, MpiForm::nonblocking, MpiForm::persistent};

/// It stands for its large-count form too.
struct CollectiveFunction {
  Collective collective;
  MpiForm form = MpiForm::blocking;
};

inline constexpr std::size_t function_count = mpi_forms.size() * collective_traits.size();

/// A bit for each collective function. Then one for all functions for messages, which are taken together or not at all,
/// and likewise one for windows.
inline constexpr std::size_t messages_in_set = function_count;
inline constexpr std::size_t windows_in_set = function_count + 1;
using FunctionSet = std::bitset<function_count + 2>;

constexpr std::size_t index_of(CollectiveFunction function) {
  return static_cast<std::size_t>(function.form) * collective_traits.size() + index_of(function.collective);
}

constexpr CollectiveFunction function_at(std::size_t index) {
  return {static_cast<Collective>(index % collective_traits.size()), mpi_forms[index / collective_traits.size()]};
}

/// "MPI_Allreduce", "MPI_Iallreduce" or "MPI_Allreduce_init". Empty if MPI lacks the collective.
inline std::string to_string(CollectiveFunction function) {
  std::string name{traits_of(function.collective).mpi_name};
  if (name.empty()) return name;
  if (function.form == MpiForm::persistent) name += "_init";
  if (function.form == MpiForm::nonblocking) name.replace(0, 1, {'I', static_cast<char>(name[0] - 'A' + 'a')});
  return name.insert(0, "MPI_");
}

// clang-format off
enum class MessageFunction : std::uint8_t {
  send, bsend, ssend, rsend, isend, ibsend, issend, irsend, send_init, bsend_init, ssend_init, rsend_init,
  recv, irecv, recv_init, sendrecv, sendrecv_replace, isendrecv, isendrecv_replace,
  probe, iprobe, mprobe, improbe, mrecv, imrecv
};
// clang-format on
inline constexpr auto message_function_names = std::to_array<std::string_view>({"MPI_Send",
                                                                                "MPI_Bsend",
                                                                                "MPI_Ssend",
                                                                                "MPI_Rsend",
                                                                                "MPI_Isend",
                                                                                "MPI_Ibsend",
                                                                                "MPI_Issend",
                                                                                "MPI_Irsend",
                                                                                "MPI_Send_init",
                                                                                "MPI_Bsend_init",
                                                                                "MPI_Ssend_init",
                                                                                "MPI_Rsend_init",
                                                                                "MPI_Recv",
                                                                                "MPI_Irecv",
                                                                                "MPI_Recv_init",
                                                                                "MPI_Sendrecv",
                                                                                "MPI_Sendrecv_replace",
                                                                                "MPI_Isendrecv",
                                                                                "MPI_Isendrecv_replace",
                                                                                "MPI_Probe",
                                                                                "MPI_Iprobe",
                                                                                "MPI_Mprobe",
                                                                                "MPI_Improbe",
                                                                                "MPI_Mrecv",
                                                                                "MPI_Imrecv"});

// clang-format off
enum class WindowFunction : std::uint8_t {
  allocate, allocate_shared, create, create_dynamic, free, fence, post, start, complete, wait, test, lock, unlock,
  lock_all, unlock_all, flush, flush_all, flush_local, flush_local_all, sync, shared_query, get_group, attach, detach,
  put, get, accumulate, get_accumulate, fetch_and_op, compare_and_swap, rput, rget, raccumulate, rget_accumulate
};
inline constexpr auto window_function_names = std::to_array<std::string_view>({
  "MPI_Win_allocate", "MPI_Win_allocate_shared", "MPI_Win_create", "MPI_Win_create_dynamic", "MPI_Win_free",
  "MPI_Win_fence", "MPI_Win_post", "MPI_Win_start", "MPI_Win_complete", "MPI_Win_wait", "MPI_Win_test",
  "MPI_Win_lock", "MPI_Win_unlock", "MPI_Win_lock_all", "MPI_Win_unlock_all", "MPI_Win_flush", "MPI_Win_flush_all",
  "MPI_Win_flush_local", "MPI_Win_flush_local_all", "MPI_Win_sync", "MPI_Win_shared_query", "MPI_Win_get_group",
  "MPI_Win_attach", "MPI_Win_detach", "MPI_Put", "MPI_Get", "MPI_Accumulate", "MPI_Get_accumulate",
  "MPI_Fetch_and_op", "MPI_Compare_and_swap", "MPI_Rput", "MPI_Rget", "MPI_Raccumulate", "MPI_Rget_accumulate"});
// clang-format on
static_assert(window_function_names.size() == static_cast<std::size_t>(WindowFunction::rget_accumulate) + 1);

}  // namespace mullion::detail
