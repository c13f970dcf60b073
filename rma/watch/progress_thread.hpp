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

  /// How often it looks: about every 0.1 ms, or once a millisecond.
  enum class Pace : std::uint8_t { eager, leisurely };

  /// It drives MPI and all pending work, whether or not any is known of. This needs MPI_THREAD_MULTIPLE.
  explicit ProgressThread(Pace pace = Pace::eager);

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

  Pace pace_ = Pace::eager;
  Doorbell* bell_ = nullptr;  // only for the background thread, like the next
  PendingWork* for_peers_ = nullptr;
  std::atomic<bool> stopping_{false};
  pthread_t thread_{};
};

}  // namespace mullion::detail
