#pragma once

#include <atomic>
#include <thread>

namespace mullion::detail {

/// Drives MPI and the process's pending work, and sleeps in between so that the program keeps its core.
class ProgressThread {
 public:
  /// An Error unless MPI allows threads.
  ProgressThread();
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread();

  /// Whether the caller runs on it.
  static bool is_current();

 private:
  void run();

  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace mullion::detail
