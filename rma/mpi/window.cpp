// Making and freeing windows.
#include "rma/mpi/window.hpp"

#include <array>
#include <cstdlib>

namespace mullion::detail {
namespace {

// Asked at run time, since several MPIs share each ABI.
std::string_view library_version() {
  static const auto version = [] {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
    int length = 0;
    PMPI_Get_library_version(buffer.data(), &length);
    return buffer;
  }();
  return version.data();
}

}  // namespace

std::string component_of(MPI_Win window) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  if (is_open_mpi()) PMPI_Win_get_name(window, name.data(), &length);
  return name.data();
}

std::shared_ptr<WindowList::Entry> WindowList::add() {
  std::erase_if(entries_, [](const auto& entry) { return entry->handle == MPI_WIN_NULL; });
  return entries_.emplace_back(std::make_shared<Entry>());
}

// A window may lie over the memory of an earlier one.
void WindowList::free_all() {
  for (; !entries_.empty(); entries_.pop_back()) entries_.back()->free();
}

void WindowList::Entry::free() {
  if (handle == MPI_WIN_NULL) return;
  if (std::exchange(locked, false)) PMPI_Win_unlock_all(handle);
  for (std::byte* memory : std::exchange(attached, {})) PMPI_Win_detach(handle, memory);
  PMPI_Win_free(&handle);
  handle = MPI_WIN_NULL;
}

Window& Window::operator=(Window&& other) noexcept {
  std::swap(handle_, other.handle_);
  std::swap(maker_, other.maker_);
  std::swap(serializes_atomics_, other.serializes_atomics_);
  std::swap(entry_, other.entry_);
  std::swap(guards_, other.guards_);
  return *this;
}

template <class Make>
Window Window::made_by(WindowList& window_list, Make make) {
  Window window;
  window.entry_ = window_list.add();
  if (make(&window.handle_) != MPI_SUCCESS) return {};
  window.entry_->handle = window.handle_;
  PMPI_Win_set_errhandler(window.handle_, MPI_ERRORS_RETURN);
  return window;
}

Window Window::allocate_shared(WindowList& window_list, MPI_Comm node, std::size_t bytes) {
  void* base = nullptr;
  return made_by(window_list, [&](MPI_Win* handle) {
    return PMPI_Win_allocate_shared(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, node, &base, handle);
  });
}

Window Window::create(WindowList& window_list, MPI_Comm team, std::span<std::byte> memory) {
  return made_by(window_list, [&](MPI_Win* handle) {
    return PMPI_Win_create(memory.data(), static_cast<MPI_Aint>(memory.size()), 1, MPI_INFO_NULL, team, handle);
  });
}

Window Window::create_dynamic(WindowList& window_list, MPI_Comm team) {
  return made_by(window_list, [&](MPI_Win* handle) { return PMPI_Win_create_dynamic(MPI_INFO_NULL, team, handle); });
}

bool Window::open_epoch() {
  if (library_version().starts_with("MPICH")) maker_ = Maker::mpich;
  if (is_open_mpi()) maker_ = Maker::open_mpi;
  const std::string component = component_of(handle_);
  if (is_old_open_mpi() && component.starts_with("pt2pt")) maker_ = Maker::open_mpi_4_pt2pt;
  if (component.starts_with("rdma")) maker_ = is_old_open_mpi() ? Maker::open_mpi_4_rdma : Maker::open_mpi_5_rdma;

  // Those two components hold one lock of the target's for each atomic, and MPICH over UCX has the target do them all.
  serializes_atomics_ = component.starts_with("pt2pt") || component.starts_with("rdma") || is_mpich_over_ucx();

  // The program's loads and stores see RMA updates only in the unified memory model.
  int* model = nullptr;
  int known = 0;
  PMPI_Win_get_attr(handle_, MPI_WIN_MODEL, static_cast<void*>(&model), &known);
  if (known == 0 || *model != MPI_WIN_UNIFIED) return false;
  entry_->locked = PMPI_Win_lock_all(MPI_MODE_NOCHECK, handle_) == MPI_SUCCESS;
  return entry_->locked;
}

void Window::free() {
  if (entry_) entry_->free();
  if (guards_) guards_->free();
  *this = {};
}

void Window::disown() {
  if (entry_) entry_->handle = MPI_WIN_NULL;
  *this = {};
}

std::byte* Window::shared_part(int local_rank) const {
  MPI_Aint bytes = 0;
  int unit = 0;
  void* base = nullptr;
  check_mpi(PMPI_Win_shared_query(handle_, local_rank, &bytes, &unit, &base), "MPI_Win_shared_query");
  return static_cast<std::byte*>(base);
}

bool Window::attach(std::span<std::byte> memory) {
  if (entry_->attached.size() == most_attachments) return false;
  entry_->attached.reserve(most_attachments);
  if (PMPI_Win_attach(handle_, memory.data(), static_cast<MPI_Aint>(memory.size())) != MPI_SUCCESS) return false;
  entry_->attached.push_back(memory.data());
  return true;
}

void Window::detach(std::byte* memory) noexcept {
  if (entry_ && std::erase(entry_->attached, memory) > 0) PMPI_Win_detach(handle_, memory);
}

// Open MPI 4's pt2pt component gathers calls until a flush. Other MPIs send each at once, and may wait for the target
// in a local flush.
void Window::send_now(int rank) const {
  if (maker_ == Maker::open_mpi_4_pt2pt) check_mpi(PMPI_Win_flush_local(rank, handle_), "MPI_Win_flush_local");
}

void Window::flush(int rank) const { check_mpi(PMPI_Win_flush(rank, handle_), "MPI_Win_flush"); }

void Window::sync() const { check_mpi(PMPI_Win_sync(handle_), "MPI_Win_sync"); }

bool is_open_mpi() { return library_version().starts_with("Open MPI"); }

bool is_mpich_over_ucx() {
  return library_version().starts_with("MPICH") && library_version().find("ch4:ucx") != std::string_view::npos;
}

// Open MPI's rdma component does. `--mca osc` lists the components that may be used, or after a ^ those that may not.
bool may_share_state_of_windows() {
  const char* const setting = std::getenv("OMPI_MCA_osc");
  const std::string_view components = setting != nullptr ? setting : "^";
  return is_open_mpi() && (components.find("rdma") != std::string_view::npos) != components.starts_with('^');
}

bool is_old_open_mpi() {
  return library_version().starts_with("Open MPI v3.") || library_version().starts_with("Open MPI v4.");
}

std::string window_advice() {
  return is_old_open_mpi() ? "add `--mca osc sm,pt2pt` to mpiexec's options, and do not ask for MPI_THREAD_MULTIPLE"
                           : "check that this MPI has one-sided support for your network, and has windows left";
}

}  // namespace mullion::detail
