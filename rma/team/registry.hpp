#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "rma/mpi/handles.hpp"
#include "rma/watch/pending_work.hpp"
#include "rma/watch/progress_thread.hpp"

namespace mullion::detail {

class TeamState;
struct TeamContext;

/// All that Mullion keeps for the whole process. It owns the teams, because ending one is collective and dropping a
/// handle is not.
class Registry {
 public:
  /// Arranges for all teams to end inside MPI_Finalize, after the attributes that MPI_COMM_SELF gets from now on.
  void hook_finalize();

  void add(std::shared_ptr<TeamState> team);

  /// How many this process has not dropped.
  [[nodiscard]] std::size_t live_teams();

  /// Collective. Ends the teams over the same ranks as `context` that all of them have dropped.
  void reclaim(TeamContext& context);

  /// Ends the dropped teams of one rank, for which nobody else is needed.
  void reclaim_teams_of_one();

  /// The thread drives pending work and MPI. There is one at most, and MPI_Finalize stops it.
  void start_progress_thread();
  void stop_progress_thread();
  [[nodiscard]] bool has_progress_thread();

  /// Whether some team found more ranks than cores on this node.
  [[nodiscard]] bool is_crowded() const { return crowded_.load(std::memory_order_relaxed); }
  void note_crowding() { crowded_.store(true, std::memory_order_relaxed); }

  /// Whether the rma channel beats messages between nodes, once some team has found out.
  [[nodiscard]] std::optional<bool> prefers_rma();
  void note_preference(bool rma);

  /// True once.
  bool first_reading_of_settings() { return !settings_read_.exchange(true); }

 private:
  using Teams = std::map<std::uint64_t, std::shared_ptr<TeamState>>;

  /// Takes the teams of `size` ranks that may end out of the registry, so that no other thread ends them too.
  Teams take_dropped(int size);
  void put_back(Teams& teams);

  static int end_all_teams(MPI_Comm communicator, int key, void* value, void* extra);

  std::mutex mutex_;
  Teams teams_;
  std::optional<bool> prefers_rma_;
  std::unique_ptr<ProgressThread> progress_thread_;
  bool hooked_ = false;
  bool finalized_ = false;

  std::atomic<bool> crowded_{false};
  std::atomic<bool> settings_read_{false};
};

Registry& registry();

}  // namespace mullion::detail
