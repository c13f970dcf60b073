#pragma once

#include <pthread.h>

#include <atomic>

#include "lib/system/doorbell.hpp"
#include "rma/watch/pending_work.hpp"

namespace mullion::detail {

/// Advances pending work while the program does something else. It sleeps in between, so that the program keeps its
/// core, and it takes none of the program's signals.
class ProgressThread {
 public:
  // Both are an Error if it cannot be started.

  /// It drives MPI and all pending work, without a break. This needs MPI_THREAD_MULTIPLE.
  ProgressThread();

  /// The background thread. It advances only work that is allowed in the background and has been left waiting, and
  /// sleeps on `bell` while there is none. When a peer rings that, it advances `for_peers`.
  ProgressThread(Doorbell& bell, PendingWork& for_peers);

  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread();

  /// Whether the caller runs on one.
  static bool is_current();

 private:
  void start();
  static void* run(void* self);
  void drive_everything();
  void serve_background();

  Doorbell* bell_ = nullptr;  // only for the background thread, like the next
  PendingWork* for_peers_ = nullptr;
  std::atomic<bool> stopping_{false};
  pthread_t thread_{};
};

}  // namespace mullion::detail
