#include "rma/watch/progress_thread.hpp"

#include <chrono>

#include "lib/text.hpp"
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
  // Testing a receive that nobody answers drives every MPI, and needs no team's communicator.
  self_ = Communicator::copy_of(MPI_COMM_SELF);
  check_mpi(PMPI_Irecv(nullptr, 0, MPI_BYTE, 0, 0, self_.get(), endless_.out()), "MPI_Irecv");
  try {
    thread_ = std::thread{[this] { run(); }};
  } catch (const std::exception& error) {
    endless_.cancel();
    fail(ErrorCode::out_of_memory, "MULLION_PROGRESS_THREAD: the thread could not be started: ", error.what());
  }
}

ProgressThread::~ProgressThread() {
  stopping_.store(true);
  thread_.join();
  endless_.cancel();
}

void ProgressThread::run() {
  constexpr int looks_per_waking = 8;
  constexpr std::chrono::microseconds sleep{50};
  is_progress_thread = true;
  try {
    for (; !stopping_.load(); std::this_thread::sleep_for(sleep)) {
      for (int look = 0; look < looks_per_waking; ++look) {
        endless_.test();
        registry().advance_pending_work();
      }
    }
  } catch (const Error&) {  // MPI has failed, as the program's own calls will find.
  }
}

}  // namespace mullion::detail
