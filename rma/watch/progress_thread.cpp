#include "rma/watch/progress_thread.hpp"

#include <chrono>

#include "lib/text.hpp"
#include "rma/mpi/handles.hpp"
#include "rma/mpi/progress.hpp"
#include "rma/team/registry.hpp"

namespace mullion::detail {
namespace {

thread_local bool is_progress_thread = false;

}  // namespace

bool ProgressThread::is_current() { return is_progress_thread; }

ProgressThread::ProgressThread() {
  if (!mpi_allows_threads()) {
    fail(ErrorCode::unsupported, "MULLION_PROGRESS_THREAD needs MPI_Init_thread to provide MPI_THREAD_MULTIPLE");
  }
  try {
    thread_ = std::thread{[this] { run(); }};
  } catch (const std::exception& error) {
    fail(ErrorCode::out_of_memory, "MULLION_PROGRESS_THREAD: the thread could not be started: ", error.what());
  }
}

ProgressThread::~ProgressThread() {
  stopping_.store(true);
  thread_.join();
}

void ProgressThread::run() {
  constexpr int looks_per_waking = 8;
  constexpr std::chrono::microseconds sleep{50};
  is_progress_thread = true;
  for (; !stopping_.load(); std::this_thread::sleep_for(sleep)) {
    for (int look = 0; look < looks_per_waking; ++look) {
      drive_mpi();
      PendingWork::advance_all();
    }
  }
}

}  // namespace mullion::detail
