#pragma once

// MPI has no call that only makes progress. Testing a receive that nobody answers does that on every MPI, whereas
// MPI_Iprobe does not on Open MPI's cm layer (Omni-Path), nor MPI_Win_sync on MPICH. The process keeps one such
// receive.
namespace mullion::detail {

/// Posts the receive, unless it is posted.
void start_driving_mpi();

/// Cancels it, inside MPI_Finalize.
void stop_driving_mpi() noexcept;

/// Lets MPI work on all of the process's pending operations, if this thread may call it.
void drive_mpi() noexcept;

/// Lives while the program has a window of MPI's. An MPI may serve the accesses to it only inside this process's calls,
/// so a wait then drives MPI at every turn, and seldom yields.
class PassiveTarget {
 public:
  PassiveTarget();
  PassiveTarget(const PassiveTarget&) = delete;
  PassiveTarget& operator=(const PassiveTarget&) = delete;
  ~PassiveTarget();

  [[nodiscard]] static bool exists();
};

/// For a thread of our own that runs at any thread level. From now on it passes over all that needs MPI.
void bar_thread_from_mpi() noexcept;
[[nodiscard]] bool is_barred_from_mpi() noexcept;

}  // namespace mullion::detail
