#include "bindings/pmpi/windows/windows.hpp"

namespace mullion::detail {

[[gnu::noinline]] Windows::Entry* Windows::look_up(MPI_Win handle) {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(handle);
  return found != entries_.end() ? found->second.get() : nullptr;
}

void Windows::insert(MPI_Win handle, std::shared_ptr<Entry> entry) {
  const std::lock_guard lock{mutex_};
  shortcuts_.forget(handle);
  shortcuts_.add(handle, *(entries_[handle] = std::move(entry)));
}

// Null if MPI refuses.
MPI_Win Windows::make_handle(const WindowRequest& request) {
  if (const std::lock_guard lock{mutex_}; request.info == MPI_INFO_NULL && !spare_handles_.empty()) {
    MPI_Win spare = spare_handles_.back();
    spare_handles_.pop_back();
    return spare;
  }
  const auto make = request.flavor == Flavor::shared ? PMPI_Win_allocate_shared : PMPI_Win_allocate;
  MPI_Win handle = MPI_WIN_NULL;
  void* base = nullptr;
  const int status = packer_.on_own_communicator(
      [&](MPI_Comm self) { return make(0, 1, request.info, self, static_cast<void*>(&base), &handle); });
  return status == MPI_SUCCESS ? handle : MPI_WIN_NULL;
}

Verdict Windows::try_to_make(const WindowRequest& request, MPI_Win& handle) {
  CommunicatorState* const communicator = communicators_.find(request.communicator);
  if (communicator == nullptr) return Verdict::refused;
  if (communicator->is_left_to_mpi()) return communicator->verdict;
  if (verdict_ != Verdict::handled) return verdict_;
  Teams& teams = communicators_.teams();
  if (!teams.is_on_one_node(*communicator)) return Verdict::window_across_nodes;
  const bool may_be_mapped = request.flavor < Flavor::create || (request.flavor == Flavor::create &&
                                                                 teams.world().context.settings.pmpi_alloc_mem == true);
  if (!may_be_mapped) return Verdict::window_memory;

  auto entry = std::make_shared<Entry>();
  MPI_Win made = make_handle(request);
  auto memory = WindowMemory::agree_on(teams, *communicator, request, allocations, made != MPI_WIN_NULL);
  if (const Verdict* const verdict = std::get_if<Verdict>(&memory)) {
    if (made != MPI_WIN_NULL) PMPI_Win_free(&made);
    return *verdict;
  }
  entry->taken.emplace(request, std::get<WindowMemory>(std::move(memory)), datatypes_, teams.world().context.monitor);
  entry->is_reusable = request.info == MPI_INFO_NULL;
  insert(made, std::move(entry));
  handle = made;
  return Verdict::handled;
}

void Windows::add(const WindowRequest& request, MPI_Win handle, Verdict verdict, std::optional<PartExchange>& parts) {
  auto entry = std::make_shared<Entry>();
  entry->verdict = verdict;
  entry->served.emplace();
  if (parts) {
    CommunicatorState& communicator = *communicators_.find(request.communicator);
    Teams& teams = communicators_.teams();
    std::optional<WindowMemory> guards;
    if (teams.is_on_one_node(communicator) && MendedWindow::needs_guards(handle)) {
      auto memory = WindowMemory::agree_on(teams, communicator,
                                           {Flavor::allocate, nullptr, 0, 1, MPI_INFO_NULL, request.communicator},
                                           allocations, true);
      if (auto* const agreed = std::get_if<WindowMemory>(&memory)) guards = std::move(*agreed);
    }
    entry->mended.emplace(handle, communicator.rank, parts->result(), std::move(guards), datatypes_,
                          teams.world().context.monitor);
  }
  insert(handle, std::move(entry));
}

MPI_Request Windows::finished_request() {
  MPI_Request request = MPI_REQUEST_NULL;
  const auto send_to_nobody = [&](MPI_Comm self) {
    return PMPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, self, &request);
  };
  check_mpi(packer_.on_own_communicator(send_to_nobody), "MPI_Isend");
  return request;
}

std::shared_ptr<Windows::Entry> Windows::begin_freeing(MPI_Win handle) {
  const std::lock_guard lock{mutex_};
  shortcuts_.forget(handle);
  const auto found = entries_.find(handle);
  return found != entries_.end() ? found->second : nullptr;
}

// Each takes one of MPICH's scarce contexts.
bool Windows::keep(MPI_Win handle, const std::shared_ptr<Entry>& entry) {
  constexpr std::size_t most_spare_handles = 4;
  if (!entry->is_reusable || PMPI_Win_set_errhandler(handle, MPI_ERRORS_ARE_FATAL) != MPI_SUCCESS) return false;
  const std::lock_guard lock{mutex_};
  if (spare_handles_.size() == most_spare_handles) return false;
  spare_handles_.push_back(handle);
  entries_.erase(handle);
  return true;
}

void Windows::forget(MPI_Win handle, const std::shared_ptr<Entry>& entry) {
  const std::lock_guard lock{mutex_};
  if (const auto found = entries_.find(handle); found != entries_.end() && found->second == entry)
    entries_.erase(found);
}

void Windows::close() noexcept {
  for (MPI_Win& handle : std::exchange(spare_handles_, {})) PMPI_Win_free(&handle);
}

}  // namespace mullion::detail
