#pragma once

#include <mpi.h>
#include <mullion/error.hpp>
#include <mullion/settings.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace mullion {

namespace detail {
class TeamState;
struct TeamAccess;
}  // namespace detail

/// One line of text that stands for this process in Team::from_ids(). It is not collective, and is the same each time.
[[nodiscard]] std::string member_id();

/// Ends this process's progress thread, if it has one. It is not collective. The next team that asks for the thread
/// starts it again. On MPICH, call this before MPI_Finalize, which may abort while another thread is inside MPI.
void stop_progress_thread();

/// The ranks that take part in collectives and share regions. Copies are handles to the same team. The last one may be
/// dropped at any time, on any rank, even after MPI_Finalize: that waits only for this rank's detached calls.
/// A member function is collective only where it says so.
class Team {
 public:
  /// A team that tests false.
  Team() = default;

  /// Collective over `communicator`, which stays the caller's and may be freed at once. MPI_COMM_NULL gives a team
  /// that tests false.
  explicit Team(MPI_Comm communicator, const Settings& settings = {});

  /// Collective over the processes whose member_id() is in `ids`, and no others. All pass the same list, and a member's
  /// place in it is its rank. They must belong to one MPI job.
  [[nodiscard]] static Team from_ids(std::span<const std::string> ids, const Settings& settings = {});

  /// False if it is a handle to no team. A broken team still tests true.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// This process's rank, from 0, and the number of ranks.
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// Collective. The ranks that pass the same `color`, ordered by `key` and then by rank, with this team's settings.
  /// A negative colour gives a team that tests false.
  [[nodiscard]] Team split(int color, int key = 0) const;

  /// Collective. The ranks on this rank's node.
  [[nodiscard]] Team node() const;

  /// Advances MPI and the process's pending Mullion work, without waiting.
  void progress() const;

  /// Completes this rank's nonblocking and detached operations on the team's regions, and its detached sends and
  /// receives: all, or those with `rank`. Without a rank it also completes the detached collectives.
  void quiet() const;
  void quiet(int rank) const;

  /// Has this rank's earlier operations on each rank, or on `rank`, complete before its later ones on that rank begin.
  void fence() const;
  void fence(int rank) const;

  /// Throws the Error that broke this team, if this rank can know of one.
  void check() const;

  /// Breaks the team. Its other ranks leave their waits with an Error that quotes `reason`; later calls fail at once.
  void abort(std::string_view reason = {}) const;

  /// Whether both are handles to the same team.
  friend bool operator==(const Team&, const Team&) = default;

 private:
  friend struct detail::TeamAccess;
  std::shared_ptr<detail::TeamState> state_;
};

}  // namespace mullion
