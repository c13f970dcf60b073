#pragma once

#include <tuple>

#include "bindings/pmpi/drop_in.hpp"
#include "bindings/pmpi/messages/blocking.hpp"

// The handlers of MPI's functions for windows. Each forwards its call unless the drop-in has taken the window.
namespace mullion::detail {

/// Prints why a call has failed, and returns MPI's code for it after the window's error handler has seen that.
int raise_on_window(WindowFunction function, MPI_Win handle, int rank, const std::exception& failure);

/// Times a call for the report, if there is one. That leaves out the windows that MPI and Mullion make for themselves.
class WindowCall {
 public:
  WindowCall(DropIn& drop_in, WindowFunction function) : report_(drop_in.report), function_(function) {
    if (report_.counts_all_calls()) start_ = Report::Clock::now();
  }

  int end(int status, Outcome outcome) const {
    if (report_.counts_all_calls() && outcome.verdict != Verdict::unseen && !Bypass::is_on()) [[unlikely]] {
      report_.count(function_, outcome, start_);
    }
    return status;
  }

 private:
  Report& report_;
  WindowFunction function_;
  Report::Clock::time_point start_;
};

inline Windows::Entry* entry_for(DropIn& drop_in, MPI_Win handle) {
  return drop_in.windows ? drop_in.windows->find(handle) : nullptr;
}

inline Verdict verdict_on(const DropIn& drop_in, const Windows::Entry* entry) {
  return entry != nullptr ? entry->verdict : drop_in.windows ? Verdict::unseen : drop_in.reason_to_skip();
}

// The functions that move data, by their parameters before the window.
inline AccessCall describe_access(const void* origin, MPI_Count count, MPI_Datatype type, int rank,
                                  MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type,
                                  MPI_Op op = MPI_OP_NULL) {
  return {{origin, count, type}, {}, {rank, displacement, target_count, target_type}, op};
}
inline AccessCall describe_access(const void* origin, MPI_Count count, MPI_Datatype type, void* result,
                                  MPI_Count result_count, MPI_Datatype result_type, int rank, MPI_Aint displacement,
                                  MPI_Count target_count, MPI_Datatype target_type, MPI_Op op) {
  return {
      {origin, count, type}, {result, result_count, result_type}, {rank, displacement, target_count, target_type}, op};
}
inline AccessCall describe_access(const void* origin, void* result, MPI_Datatype type, int rank, MPI_Aint displacement,
                                  MPI_Op op) {
  return describe_access(origin, 1, type, result, 1, type, rank, displacement, 1, type, op);
}
inline AccessCall describe_access(const void* origin, const void* /*expected*/, void* result, MPI_Datatype type,
                                  int rank, MPI_Aint displacement) {
  return describe_access(origin, result, type, rank, displacement, MPI_OP_NULL);
}

/// A function whose parameter at `Place` is the window. ProgramWindow's `Member` gets the others, except for a request.
template <WindowFunction F, std::size_t Place, auto Member>
class OnWindow {
 public:
  static int run(DropIn& drop_in, auto next, auto... arguments) {
    if (drop_in.report.counts_all_calls()) [[unlikely]] {
      return run_on_record(drop_in, next, arguments...);
    }
    std::size_t bytes = 0;
    return run_on(drop_in, entry_for(drop_in, std::get<Place>(std::tuple{arguments...})), bytes, next, arguments...);
  }

 private:
  using enum WindowFunction;
  static constexpr bool moves_data = F >= put;
  static constexpr bool has_request = F >= rput;
  static constexpr bool is_atomic = moves_data && F != put && F != get && F != rput && F != rget;

  static auto with_others(auto function, auto... arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return function(std::get<(I < Place ? I : I + 1)>(std::tuple{arguments...})...);
    }
    (std::make_index_sequence<sizeof...(arguments) - (has_request ? 2 : 1)>{});
  }

  static void finish_request(DropIn& drop_in, auto... arguments) {
    if constexpr (has_request) *std::get<Place + 1>(std::tuple{arguments...}) = drop_in.windows->finished_request();
  }

  [[gnu::noinline]] static int run_on_record(DropIn& drop_in, auto next, auto... arguments) {
    const WindowCall call{drop_in, F};
    Windows::Entry* const entry = entry_for(drop_in, std::get<Place>(std::tuple{arguments...}));
    std::size_t bytes = 0;
    const int status = run_on(drop_in, entry, bytes, next, arguments...);
    return call.end(status, {verdict_on(drop_in, entry), bytes});
  }

  static int run_on(DropIn& drop_in, Windows::Entry* entry, std::size_t& bytes, auto next, auto... arguments) {
    if (entry == nullptr) return next(arguments...);
    if (!entry->taken) return entry->mended ? pass_on(drop_in, *entry->mended, next, arguments...) : next(arguments...);
    ProgramWindow& window = *entry->taken;
    const auto call = [&](auto... others) { return (window.*Member)(others...); };
    try {
      if constexpr (moves_data) {
        bytes = with_others(call, arguments...);
      } else {
        with_others(call, arguments...);
      }
      if (has_request) window.note_poll();
      finish_request(drop_in, arguments...);
      return MPI_SUCCESS;
    } catch (const std::exception& failure) {
      return raise_on_window(F, std::get<Place>(std::tuple{arguments...}), window.rank(), failure);
    }
  }

  static AccessCall access_of(auto... arguments) {
    return with_others([](auto... others) { return describe_access(others...); }, arguments...);
  }

  static int pass_on([[maybe_unused]] DropIn& drop_in, [[maybe_unused]] MendedWindow& window, auto next,
                     auto... arguments) {
    if constexpr (moves_data) {
      const AccessCall call = access_of(arguments...);
      if (!window.is_plainly_allowed(call.target) || may_mend(window, call)) [[unlikely]] {
        return run_mended(drop_in, window, next, arguments...);
      }
    }
    const int status = next(arguments...);
    if constexpr (OpenEpochs::depend_on(F)) {
      if (status == MPI_SUCCESS) window.epochs.note<F>(arguments...);
    }
    return status;
  }

  static bool may_mend(const MendedWindow& window, const AccessCall& call) {
    return F == compare_and_swap ? window.may_mend_swap() : is_atomic && window.may_mend(call.op);
  }

  [[gnu::noinline]] static int run_mended(DropIn& drop_in, MendedWindow& window, auto next, auto... arguments) {
    try {
      const AccessCall call = access_of(arguments...);
      window.check(call.target);
      std::optional<int> status;
      if constexpr (F == compare_and_swap) {
        const std::tuple all{arguments...};
        status = window.compare_and_swap(std::get<0>(all), std::get<1>(all), std::get<2>(all), call.target);
      } else if (may_mend(window, call)) {
        status = window.accumulate(call);
      }
      if (status == MPI_SUCCESS) finish_request(drop_in, arguments...);
      if (status) return *status;
    } catch (const std::exception& failure) {
      return raise_on_window(F, std::get<Place>(std::tuple{arguments...}), window.rank(), failure);
    }
    return next(arguments...);
  }
};

/// Takes the window, or else has `forward` make it. `base` is null unless MPI allocates.
int make_window_or(DropIn& drop_in, WindowFunction function, const WindowRequest& request, void* base, MPI_Win* handle,
                   const std::function<int()>& forward);

template <Flavor Kind>
struct AllocateWindow {
  static constexpr bool may_block = true;
  static int run(DropIn& drop_in, auto next, MPI_Aint bytes, auto unit, MPI_Info info, MPI_Comm communicator,
                 void* base, MPI_Win* handle) {
    return make_window_or(drop_in, Kind == Flavor::shared ? WindowFunction::allocate_shared : WindowFunction::allocate,
                          {Kind, nullptr, bytes, unit, info, communicator}, base, handle,
                          [&] { return next(bytes, unit, info, communicator, base, handle); });
  }
};

struct CreateWindow {
  static constexpr bool may_block = true;
  static int run(DropIn& drop_in, auto next, void* base, MPI_Aint bytes, auto unit, MPI_Info info,
                 MPI_Comm communicator, MPI_Win* handle) {
    return make_window_or(drop_in, WindowFunction::create, {Flavor::create, base, bytes, unit, info, communicator},
                          nullptr, handle, [&] { return next(base, bytes, unit, info, communicator, handle); });
  }
  static int run(DropIn& drop_in, auto next, MPI_Info info, MPI_Comm communicator, MPI_Win* handle) {
    return make_window_or(drop_in, WindowFunction::create_dynamic, {Flavor::dynamic, nullptr, 0, 1, info, communicator},
                          nullptr, handle, [&] { return next(info, communicator, handle); });
  }
};

int free_window(DropIn& drop_in, MPI_Win* handle, const std::function<int()>& forward);

struct FreeWindow {
  static int run(DropIn& drop_in, auto next, MPI_Win* handle) {
    return handle == nullptr ? next(handle) : free_window(drop_in, handle, [&] { return next(handle); });
  }
};

/// MPI would give the predefined attributes of the empty window behind the handle.
struct WindowAttribute {
  static int run(DropIn& drop_in, auto next, MPI_Win handle, int key, void* value, int* is_there) {
    const int status = next(handle, key, value, is_there);
    Windows::Entry* const entry = status == MPI_SUCCESS ? entry_for(drop_in, handle) : nullptr;
    if (const std::optional<void*> own =
            entry != nullptr && entry->taken ? entry->taken->attribute(key) : std::nullopt) {
      *static_cast<void**>(value) = *own;
    }
    return status;
  }
};

/// A function that leaves something of the program's on the handle.
struct MarkWindow {
  static int run(DropIn& drop_in, auto next, MPI_Win handle, auto... others) {
    if (Windows::Entry* const entry = entry_for(drop_in, handle)) entry->is_reusable = false;
    return next(handle, others...);
  }
};

/// After Fortran's MPI_WIN_SET_ATTR.
struct MarkFortranWindow {
  static int run(DropIn& drop_in, auto /*next*/, const MPI_Fint* handle, auto... /*others*/) {
    return MarkWindow::run(
        drop_in, [](MPI_Win /*handle*/) { return MPI_SUCCESS; }, PMPI_Win_f2c(*handle));
  }
};

/// Corrects what a Fortran layer has found for MPI_WIN_GET_ATTR, which it does not ask of the C function.
struct FortranWindowAttribute {
  static int run(DropIn& drop_in, auto /*next*/, const MPI_Fint* handle, const MPI_Fint* key, MPI_Aint* value) {
    amend(drop_in, PMPI_Win_f2c(*handle), *key, *value);
    return MPI_SUCCESS;
  }
  static void amend(DropIn& drop_in, MPI_Win handle, int key, MPI_Aint& value);
};

struct AllocateMemory {
  static int run(DropIn& drop_in, auto next, MPI_Aint bytes, MPI_Info info, void* address) {
    void* const own =
        drop_in.allocates_memory() && address != nullptr ? drop_in.windows->allocations.allocate(bytes, info) : nullptr;
    if (own == nullptr) return next(bytes, info, address);
    *static_cast<void**>(address) = own;
    return MPI_SUCCESS;
  }
};

struct FreeMemory {
  static int run(DropIn& drop_in, auto next, void* address) {
    return drop_in.allocates_memory() && drop_in.windows->allocations.free(address) ? MPI_SUCCESS : next(address);
  }
};

}  // namespace mullion::detail
