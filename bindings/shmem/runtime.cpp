#include "bindings/shmem/runtime.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "bindings/shmem/environment.hpp"
#include "bindings/shmem/mpi_lifetime.hpp"

namespace mullion::detail::shmem {
namespace {

constexpr std::string_view reason_for_exit = "the job is ending";

int open_initializations = 0;
std::atomic<bool> is_exiting_all{false};

// PEs that are waiting learn of it, and flush their output.
[[noreturn]] void abort_all(int status) {
  std::fflush(nullptr);
  try {
    if (Runtime::current != nullptr) Runtime::current->world.abort(reason_for_exit);
  } catch (const std::exception&) {  // They are ended all the same.
  }
  if (mpi_is_running()) abort_mpi(status);
  std::_Exit(status);
}

void end_runtime(Call call) {
  barrier(call, SHMEM_TEAM_WORLD);
  run(call, [](Runtime& runtime) {
    near_heap.bytes = near_heap.bytes_with_atomics = 0;
    runtime.memory.close();
  });
  open_initializations = 0;
  const std::unique_ptr<Runtime> ended{std::exchange(Runtime::current, nullptr)};
}

// For an MPI_Finalize that has not come through libmullion_shmem.so.
int end_with_mpi(MPI_Comm /*communicator*/, int /*key*/, void* /*value*/, void* /*extra*/) {
  if (Runtime::current != nullptr) end_runtime("MPI_Finalize");
  return MPI_SUCCESS;
}

// A PE that fails must not wait for the others. The launcher ends them.
void end_with_process(int status, void* /*argument*/) {
  if (is_exiting_all) abort_all(status);
  if (!is_process_that_began() || (status != 0 && Runtime::current != nullptr)) return;
  if (Runtime::current != nullptr) end_runtime("exit");
  end_mpi(MpiEnd::with_process);
}

}  // namespace

constinit NearHeap near_heap;

void initialize(Call call, int thread_level, Repeats repeats) noexcept {
  if (Runtime::current != nullptr) {
    if (repeats == Repeats::count) ++open_initializations;
    return;
  }
  try {
    begin_mpi(thread_level);
    near_heap.own_pe = rank_in(MPI_COMM_WORLD);
    const Environment settings = Environment::read();
    auto runtime = std::make_unique<Runtime>(settings.symmetric_size);
    runtime->explains = settings.debug;
    const SymmetricHeap& heap = runtime->memory.heap;
    if (near_heap.own_pe == 0) settings.print(heap.capacity());
    call_in_finalize(end_with_mpi, nullptr);
    if (near_heap.pes < 0) on_exit(end_with_process, nullptr);
    near_heap.base = heap.grown().data();
    near_heap.bases = heap.bases().data();
    near_heap.has_far_pes = TeamAccess::state_of(runtime->world).context.shape.nodes() > 1;
    near_heap.pes = runtime->world.size();
    Runtime::current = runtime.release();
    open_initializations = 1;
  } catch (const std::exception& failure) {
    end_job(call, failure.what());
  }
  synchronize(call, SHMEM_TEAM_WORLD);
}

void finalize(Call call) noexcept {
  if (Runtime::current == nullptr || is_exiting_all) return;
  if (--open_initializations > 0) return barrier(call, SHMEM_TEAM_WORLD);
  end_runtime(call);
  end_mpi(MpiEnd::if_program_has_asked);
}

// The program's exit handlers run, up to the one that shmem_init has added.
void exit_all(int status) {
  if (near_heap.pes < 0 || is_exiting_all.exchange(true)) abort_all(status);
  std::exit(status);
}

void say(Call call, std::string_view what) noexcept {
  const std::string pe = near_heap.own_pe >= 0 ? text(" on PE ", near_heap.own_pe) : "";
  std::fprintf(stderr, "mullion: %s%s: %.*s\n", call, pe.c_str(), static_cast<int>(what.size()), what.data());
}

void end_job(Call call, std::string_view cause) noexcept {
  if (cause.ends_with(reason_for_exit)) {  // The PE that has said so ends this one, with its own status.
    std::fflush(nullptr);
    std::this_thread::sleep_for(std::chrono::seconds{10});
  }
  say(call, cause);
  abort_all(EXIT_FAILURE);
}

void refuse(Call call, const char* what, long long value, const char* cause) noexcept {
  end_job(call, text(what, " ", value, " ", cause));
}

}  // namespace mullion::detail::shmem
