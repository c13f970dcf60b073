#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "bindings/shmem/core.hpp"
#include "rma/symmetric/symmetric_heap.hpp"

namespace mullion::detail::shmem {

[[noreturn]] inline void refuse_pe(int pe, int pes, std::string_view whole) {
  fail(ErrorCode::out_of_range, "PE ", pe, " is out of range: the ", whole, " has PEs 0 to ", pes - 1);
}

/// What a shmem_team_t points to. So does each of its contexts, since they all share one set of queues.
class PeTeam {
 public:
  /// `pes` are the world's, and this one is among them.
  PeTeam(const Team& world, std::vector<int> its_pes, std::uint64_t its_id);

  /// Collective over its PEs the first time.
  const Team& team() {
    if (!is_made_.load(std::memory_order_acquire)) [[unlikely]] {  // pairs with the store in make()
      make();
    }
    return team_;
  }

  /// Lets go of all that it holds. It then has no PEs.
  void destroy() {
    team_ = {};
    pes = std::vector<int>{};
  }

  std::vector<int> pes;
  const int own_pe;
  const std::uint64_t id;
  shmem_team_t handle = reinterpret_cast<shmem_team_t>(this);
  std::uint64_t splits = 0;
  shmem_team_config_t config{};

 private:
  void make();

  const Team& world_;
  std::mutex making_;
  std::atomic<bool> is_made_{false};
  Team team_;
};

/// The teams and the active sets that this PE is in. Any thread may call it.
class PeTeams {
 public:
  PeTeams(const Team& world, const SymmetricHeap& heap);

  /// An Error for SHMEM_TEAM_INVALID, and for one of the last teams to have been destroyed.
  PeTeam& find(shmem_team_t handle) {
    if (handle == SHMEM_TEAM_WORLD) return all_;
    if (handle == SHMEM_TEAM_INVALID) fail(ErrorCode::invalid_argument, "the team is SHMEM_TEAM_INVALID");
    PeTeam& team = handle == SHMEM_TEAM_SHARED ? shared_ : *reinterpret_cast<PeTeam*>(handle);
    if (team.pes.empty()) fail(ErrorCode::invalid_argument, "the team has been destroyed");
    return team;
  }

  /// An active set stays until the end, since its PEs could not agree on when to let it go.
  PeTeam& find(ActiveSet set);

  PeTeam& add(const std::vector<int>& pes, std::uint64_t id);
  void remove(PeTeam& team);

 private:
  const Team& world_;
  PeTeam all_;
  PeTeam shared_;
  std::mutex mutex_;                        // for all below
  std::map<std::uint64_t, PeTeam> others_;  // by id
  std::deque<decltype(others_)::node_type> destroyed_;
};

}  // namespace mullion::detail::shmem
