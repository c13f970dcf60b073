#include "rma/mpi/window.hpp"

#include <algorithm>
#include <array>

namespace mullion::detail {
namespace {

// MPI counts in int.
template <class Byte, class Transfer>
void in_pieces(std::span<Byte> bytes, std::size_t offset, Transfer transfer) {
  constexpr std::size_t largest = std::size_t{1} << 30U;
  for (std::size_t done = 0; done < bytes.size(); done += largest) {
    transfer(bytes.data() + done, static_cast<int>(std::min(largest, bytes.size() - done)),
             static_cast<MPI_Aint>(offset + done));
  }
}

}  // namespace

Window Window::allocate_shared(MPI_Comm node, std::size_t bytes) {
  Window window;
  void* base = nullptr;
  if (PMPI_Win_allocate_shared(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, node, &base, &window.handle_) !=
      MPI_SUCCESS) {
    return {};
  }
  PMPI_Win_set_errhandler(window.handle_, MPI_ERRORS_RETURN);
  return window;
}

Window Window::create(MPI_Comm team, std::span<std::byte> memory) {
  Window window;
  if (PMPI_Win_create(memory.data(), static_cast<MPI_Aint>(memory.size()), 1, MPI_INFO_NULL, team, &window.handle_) !=
      MPI_SUCCESS) {
    return {};
  }
  PMPI_Win_set_errhandler(window.handle_, MPI_ERRORS_RETURN);

  // The program's loads and stores see RMA updates only in the unified memory model.
  int* model = nullptr;
  int known = 0;
  PMPI_Win_get_attr(window.handle_, MPI_WIN_MODEL, static_cast<void*>(&model), &known);
  if (known == 0 || *model != MPI_WIN_UNIFIED) return {};
  window.locked_ = PMPI_Win_lock_all(MPI_MODE_NOCHECK, window.handle_) == MPI_SUCCESS;
  return window.locked_ ? std::move(window) : Window{};
}

void Window::free() {
  if (handle_ == MPI_WIN_NULL) return;
  if (std::exchange(locked_, false)) PMPI_Win_unlock_all(handle_);
  PMPI_Win_free(&handle_);
  handle_ = MPI_WIN_NULL;
}

std::byte* Window::shared_part(int local_rank) const {
  MPI_Aint bytes = 0;
  int unit = 0;
  void* base = nullptr;
  check_mpi(PMPI_Win_shared_query(handle_, local_rank, &bytes, &unit, &base), "MPI_Win_shared_query");
  return static_cast<std::byte*>(base);
}

void Window::put(Target target, std::span<const std::byte> bytes) const {
  in_pieces(bytes, target.offset, [&](const std::byte* data, int count, MPI_Aint offset) {
    check_mpi(PMPI_Put(data, count, MPI_BYTE, target.rank, offset, count, MPI_BYTE, handle_), "MPI_Put");
  });
  check_mpi(PMPI_Win_flush(target.rank, handle_), "MPI_Win_flush");
}

void Window::get(Target target, std::span<std::byte> bytes) const {
  in_pieces(bytes, target.offset, [&](std::byte* data, int count, MPI_Aint offset) {
    check_mpi(PMPI_Get(data, count, MPI_BYTE, target.rank, offset, count, MPI_BYTE, handle_), "MPI_Get");
  });
  check_mpi(PMPI_Win_flush(target.rank, handle_), "MPI_Win_flush");
}

MpiRequest Window::start_get(Target target, std::span<std::byte> bytes) const {
  const auto count = static_cast<int>(bytes.size());
  MpiRequest request;
  check_mpi(PMPI_Rget(bytes.data(), count, MPI_BYTE, target.rank, static_cast<MPI_Aint>(target.offset), count, MPI_BYTE,
                      handle_, request.out()),
            "MPI_Rget");
  return request;
}

MpiRequest Window::start_update(Target target, WordUpdate& update) const {
  MpiRequest request;
  check_mpi(PMPI_Rget_accumulate(&update.operand, 1, MPI_UINT64_T, &update.previous, 1, MPI_UINT64_T, target.rank,
                                 static_cast<MPI_Aint>(target.offset), 1, MPI_UINT64_T,
                                 update.kind == WordUpdate::Kind::add ? MPI_SUM : MPI_REPLACE, handle_, request.out()),
            "MPI_Rget_accumulate");
  return request;
}

void Window::sync() const { check_mpi(PMPI_Win_sync(handle_), "MPI_Win_sync"); }

// Asked at run time, since Open MPI 4 and 5 share an ABI.
bool is_old_open_mpi() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
  int length = 0;
  PMPI_Get_library_version(buffer.data(), &length);
  const std::string_view version{buffer.data()};
  return version.starts_with("Open MPI v3.") || version.starts_with("Open MPI v4.");
}

std::string window_advice() {
  return is_old_open_mpi() ? "add `--mca osc sm,pt2pt` to mpiexec's options, and do not ask for MPI_THREAD_MULTIPLE"
                           : "check that this MPI has one-sided support for your network, and has windows left";
}

}  // namespace mullion::detail
