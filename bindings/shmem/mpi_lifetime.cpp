#include "bindings/shmem/mpi_lifetime.hpp"

#include <array>
#include <chrono>
#include <thread>

#include "bindings/shmem/runtime.hpp"

// MPI begins and ends by its MPI_ names here, so that the drop-in and profilers see it.
namespace mullion::detail::shmem {
namespace {

constexpr std::array mpi_levels{MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};

enum class ProgramsUse : std::uint8_t { none, begun, ended };

ProgramsUse programs_use = ProgramsUse::begun;  // unless OpenSHMEM comes first
pid_t process = 0;

// The progress thread needs the last level, under which Open MPI 4's pt2pt component makes no window.
int mpi_level_for(int requested) {
  const bool needs_all =
      requested == SHMEM_THREAD_MULTIPLE || read_settings({}, environment()).progress_thread != false;
  const bool lacks_rdma_component = is_old_open_mpi() && !may_share_state_of_windows();
  return needs_all && !lacks_rdma_component ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
}

}  // namespace

void begin_mpi(int thread_level) {
  process = getpid();
  int has_begun = 0;
  PMPI_Initialized(&has_begun);
  if (has_begun != 0 && !mpi_is_running()) fail(ErrorCode::mpi, "MPI_Finalize has been called");
  if (has_begun != 0) return;
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, mpi_level_for(thread_level), &provided), "MPI_Init_thread");
  programs_use = ProgramsUse::none;
}

void end_mpi(MpiEnd when) {
  const bool is_due =
      programs_use == ProgramsUse::ended || (programs_use == ProgramsUse::none && when == MpiEnd::with_process);
  if (!is_due || !mpi_is_running()) return;
  stop_progress_thread();
  MPI_Finalize();
}

// The other PEs get time to flush their output, and MPICH's launcher to read it.
void abort_mpi(int status) {
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  PMPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

bool is_process_that_began() { return getpid() == process; }

int thread_level() noexcept {
  int level = MPI_THREAD_SINGLE;
  if (mpi_is_running()) PMPI_Query_thread(&level);
  return static_cast<int>(std::ranges::find(mpi_levels, level) - mpi_levels.begin());
}

bool absorbs_mpi_init() noexcept {
  if (programs_use != ProgramsUse::none || !mpi_is_running()) return false;
  programs_use = ProgramsUse::begun;
  return true;
}

bool absorbs_mpi_finalize() noexcept {
  if (Runtime::current == nullptr) return false;
  programs_use = ProgramsUse::ended;
  return true;
}

}  // namespace mullion::detail::shmem
