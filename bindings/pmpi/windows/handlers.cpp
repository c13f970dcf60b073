#include "bindings/pmpi/windows/handlers.hpp"

#include <cstdio>

namespace mullion::detail {
namespace {

Fallback::Object object_for(MPI_Win handle) { return {Fallback::Kind::window, bits_of_handle(handle)}; }

// A profiler behind the drop-in makes each forwarded call a second time.
thread_local bool is_forwarding_constructor = false;

int forward_once(bool& mark, const std::function<int()>& forward) {
  struct Mark {
    ~Mark() { is_set = false; }
    bool& is_set;
  };
  const Mark held{mark = true};
  return forward();
}

}  // namespace

[[gnu::noinline]] int raise_on_window(WindowFunction function, MPI_Win handle, int rank,
                                      const std::exception& failure) {
  const auto* const mistake = dynamic_cast<const WindowMistake*>(&failure);
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  const int status = mistake != nullptr ? mistake->error_class() : lacks_memory ? MPI_ERR_NO_MEM : MPI_ERR_OTHER;
  std::fprintf(stderr, "mullion: %s on rank %d: %s\n",
               window_function_names[static_cast<std::size_t>(function)].data(),  // a literal
               rank, lacks_memory ? "out of memory" : failure.what());
  PMPI_Win_call_errhandler(handle, status);
  return status;
}

int make_window_or(DropIn& drop_in, WindowFunction function, const WindowRequest& request, void* base, MPI_Win* handle,
                   const std::function<int()>& forward) {
  if (Bypass::is_on() || is_forwarding_constructor) return forward();
  const WindowCall call{drop_in, function};
  Verdict verdict = drop_in.windows ? Verdict::refused : drop_in.reason_to_skip();
  std::optional<PartExchange> parts;
  try {
    if (drop_in.windows && handle != nullptr && (base != nullptr || request.flavor >= Flavor::create))
      verdict = drop_in.windows->try_to_make(request, *handle);
    if (drop_in.windows && drop_in.windows->mends(verdict)) parts.emplace(request);
  } catch (const std::exception& failure) {
    return DropIn::raise(request.communicator, failure);
  }
  if (verdict == Verdict::handled) {
    if (base != nullptr) *static_cast<void**>(base) = drop_in.windows->find(*handle)->taken->base();
    return call.end(MPI_SUCCESS, {verdict, static_cast<std::size_t>(request.bytes)});
  }
  const int status = forward_once(is_forwarding_constructor, forward);
  try {
    if (status == MPI_SUCCESS && drop_in.windows) drop_in.windows->add(request, *handle, verdict, parts);
    if (status == MPI_SUCCESS && drop_in.may_fall_back()) drop_in.messages->fallback->note_open(object_for(*handle));
  } catch (const std::exception& failure) {
    return DropIn::raise(request.communicator, failure);
  }
  return call.end(status, {verdict});
}

int free_window(DropIn& drop_in, MPI_Win* handle, const std::function<int()>& forward) {
  const WindowCall call{drop_in, WindowFunction::free};
  if (!drop_in.windows) return call.end(forward(), {drop_in.reason_to_skip()});
  MPI_Win freed = *handle;
  const std::shared_ptr<Windows::Entry> entry = drop_in.windows->begin_freeing(freed);
  if (!entry || entry->is_being_freed) return forward();
  try {
    if (entry->taken) entry->taken->check_idle();
    if (drop_in.windows->keep(freed, entry)) *handle = MPI_WIN_NULL;
  } catch (const std::exception& failure) {
    return raise_on_window(WindowFunction::free, freed, entry->taken->rank(), failure);
  }
  const int status = *handle == MPI_WIN_NULL ? MPI_SUCCESS : forward_once(entry->is_being_freed, forward);
  if (status != MPI_SUCCESS) return status;
  try {
    drop_in.windows->forget(freed, entry);
    if (entry->taken) entry->taken->close();
    if (!entry->taken && drop_in.may_fall_back()) drop_in.messages->fallback->note_closed(object_for(freed));
  } catch (const std::exception& failure) {
    return DropIn::raise(MPI_COMM_WORLD, failure);
  }
  return call.end(status, {entry->verdict});
}

// Fortran gets the values themselves. MPICH's predefined keys are one higher there.
void FortranWindowAttribute::amend(DropIn& drop_in, MPI_Win handle, int key, MPI_Aint& value) {
#ifdef MPICH
  if (key % 2 == 0) --key;
#endif
  Windows::Entry* const entry = entry_for(drop_in, handle);
  const std::optional<void*> own = entry != nullptr && entry->taken ? entry->taken->attribute(key) : std::nullopt;
  if (!own) return;
  value = key == MPI_WIN_BASE   ? reinterpret_cast<MPI_Aint>(*own)
          : key == MPI_WIN_SIZE ? *static_cast<const MPI_Aint*>(*own)
                                : *static_cast<const int*>(*own);
}

}  // namespace mullion::detail
