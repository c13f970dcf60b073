#include "rma/watch/progress_thread.hpp"

#include <link.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "lib/text.hpp"
#include "rma/mpi/handles.hpp"
#include "rma/mpi/progress.hpp"

namespace mullion::detail {
namespace {

using namespace std::chrono_literals;

thread_local bool is_progress_thread = false;

// The usual stack is as large as `ulimit -s` says, which counts against `ulimit -v`. But the program's thread-local
// variables are cut from it, however large they are.
std::size_t small_stack_bytes() {
  std::size_t bytes = std::size_t{1} << 20U;
  const auto add = [](dl_phdr_info* library, std::size_t /*size*/, void* sum) {
    for (const auto& part : std::span{library->dlpi_phdr, library->dlpi_phnum}) {
      if (part.p_type == PT_TLS) *static_cast<std::size_t*>(sum) += part.p_memsz + part.p_align;
    }
    return 0;
  };
  dl_iterate_phdr(add, &bytes);
  return bytes;
}

}  // namespace

bool ProgressThread::is_current() { return is_progress_thread; }

ProgressThread::ProgressThread(Pace pace) : pace_(pace) {
  if (!mpi_allows_threads()) {
    fail(ErrorCode::unsupported, "MULLION_PROGRESS_THREAD needs MPI_Init_thread to provide MPI_THREAD_MULTIPLE");
  }
  start();
}

ProgressThread::ProgressThread(Doorbell& bell, PendingWork& for_peers) : bell_(&bell), for_peers_(&for_peers) {
  start();
}

void ProgressThread::start() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (bell_ != nullptr) pthread_attr_setstacksize(&attributes, small_stack_bytes());
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &former);  // which the new thread inherits
  const int failure = pthread_create(&thread_, &attributes, run, this);
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
  pthread_attr_destroy(&attributes);
  if (failure != 0)
    fail(ErrorCode::out_of_memory,
         "MULLION_PROGRESS_THREAD: the thread could not be started: ", std::strerror(failure));
}

ProgressThread::~ProgressThread() {
  stopping_.store(true);
  if (bell_ != nullptr) bell_->ring();
  pthread_join(thread_, nullptr);
}

void* ProgressThread::run(void* self) {
  ProgressThread& thread = *static_cast<ProgressThread*>(self);
  is_progress_thread = true;
  thread.bell_ == nullptr ? thread.drive_everything() : thread.serve_background();
  return nullptr;
}

void ProgressThread::drive_everything() {
  const int looks_per_waking = pace_ == Pace::eager ? 8 : 2;
  for (; !stopping_.load(); std::this_thread::sleep_for(pace_ == Pace::eager ? 50us : 1ms)) {
    for (int look = 0; look < looks_per_waking; ++look) {
      drive_mpi();
      PendingWork::advance_all();
    }
  }
}

// Each waking takes a few microseconds from the program's core, so it wakes often only while that moves something. And
// it looks by the clock while calls are being started, since waking it for each would cost more than the call does.
void ProgressThread::serve_background() {
  constexpr std::chrono::microseconds shortest_sleep = 50us;
  constexpr std::chrono::microseconds longest_sleep = 2ms;
  bar_thread_from_mpi();
  PendingWork::announce_background_work(bell_);
  while (!stopping_.load()) {
    bell_->sleep_unless([&] { return PendingWork::has_background_news() || stopping_.load(); });
    for (auto sleep = longest_sleep / 4; !stopping_.load();) {
      if (bell_->take_peers_ring()) for_peers_->advance();
      std::this_thread::sleep_for(sleep);
      const PendingWork::Background state = PendingWork::advance_neglected();
      if (state == PendingWork::Background::idle && sleep == longest_sleep) break;
      sleep = state == PendingWork::Background::moved ? shortest_sleep : std::min(2 * sleep, longest_sleep);
    }
  }
  PendingWork::announce_background_work(nullptr);
}

}  // namespace mullion::detail
