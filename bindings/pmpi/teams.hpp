#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "bindings/pmpi/members.hpp"
#include "bindings/pmpi/promotion.hpp"
#include "bindings/pmpi/report.hpp"
#include "coll/engine.hpp"
#include "lib/hash.hpp"

namespace mullion::detail {

struct PooledTeam;

/// What the drop-in knows of one communicator. A communicator is left to MPI, or borrows a team, or has its own.
struct CommunicatorState {
  [[nodiscard]] bool is_left_to_mpi() const { return verdict != Verdict::handled; }

  /// Where its errors go, also once the program has freed it.
  [[nodiscard]] MPI_Comm handle_for_errors() const { return handle != MPI_COMM_NULL ? handle : MPI_COMM_WORLD; }

  /// The id of the next thing that all its ranks make from it.
  std::uint64_t next_child_id() { return derived_id(id, ++children); }

  /// A new sequence of calls among the same ranks. It matches by its creation, in whatever order the ranks use it.
  CommunicatorState make_child() { return {handle, rank, size, next_child_id(), members, verdict}; }

  MPI_Comm handle = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  std::uint64_t id = 0;  ///< The same on all its ranks, and never that of another communicator of theirs.
  std::shared_ptr<Members> members{};
  Verdict verdict = Verdict::handled;
  std::uint64_t children = 0;  ///< communicators that have been made from it
  int holders = 1;             ///< the program's handle, and its requests
  int wildcards = 0;           ///< receives from any source that may need to probe MPI
  bool is_persistent_call = false;

  TeamState* team = nullptr;  ///< its own
  PooledTeam* borrowed = nullptr;
  bool is_in_call = false;                 ///< on a borrowed team
  CallCounter calls{};                     ///< while it has neither
  std::uint64_t use = 0;                   ///< in calls, or their worth in bytes
  std::uint64_t tries = 0;                 ///< to get a team of its own
  std::shared_ptr<Promotion> promotion{};  ///< the try that a nonblocking call has begun, which keeps `borrowed`

  std::uint64_t reported_calls = 0;  ///< blocking collectives, taken or not, that a report has seen
};

/// A team that communicators borrow. It has no shared memory, and sends everything by the world's transport.
struct PooledTeam {
  std::unique_ptr<TeamState> team;
  std::shared_ptr<Members> members;
  CommunicatorState* holder = nullptr;
  int users = 0;  ///< calls that are running on it
  std::uint64_t last_use = 0;
};

/// Gives the program's communicators their teams, without any call of MPI's that involves another rank.
///
/// Communicators may be many and brief, and all that one needs is its id and the count of its calls. So it borrows a
/// team of the same ranks, and keeps it until another needs it. Each rank decides that for itself. A communicator that
/// is much used gets a team of its own, with a board and shared slots. Its ranks count their calls, and so decide that
/// in the same one. That takes an agreement, for which a blocking call waits, and a nonblocking one starts a Promotion.
class Teams {
 public:
  /// With `lends`, the ranks read buffers in place that lie in the world's one-sided heap.
  explicit Teams(Team world, bool lends = false);

  [[nodiscard]] TeamState& world() const { return TeamAccess::state_of(world_); }
  [[nodiscard]] const Team& world_handle() const { return world_; }
  [[nodiscard]] const Group& world_group() const { return world_group_; }

  /// The team for a call, until end_call(). Collective.
  TeamState& team_for(CommunicatorState& communicator, Collective collective) {
    return communicator.team != nullptr ? *communicator.team : borrow_or_promote(communicator, collective);
  }
  void end_call(CommunicatorState& communicator) noexcept;

  /// Has a deferred call keep the team that its communicator has just borrowed, in place of end_call(). Null if that
  /// has a team of its own.
  static PooledTeam* extend_loan(CommunicatorState& communicator) {
    return std::exchange(communicator.is_in_call, false) ? communicator.borrowed : nullptr;
  }
  void end_loan(PooledTeam& loan) noexcept;

  /// Collective. Gives the sequence of a new persistent call a team of its own, if all ranks have room for one.
  void settle(CommunicatorState& sequence, Collective collective);

  [[nodiscard]] bool is_on_one_node(const CommunicatorState& communicator) const {
    const Shape& shape = world().context.shape;
    return shape.nodes() == 1 ||
           communicator.members->places(world_group_, shape, world().context.rank()).are_on_one_node;
  }

  /// After a call has succeeded on a borrowed team. Large blocks bring a team of its own sooner.
  static void credit_size(CommunicatorState& communicator, Collective collective, std::size_t bytes);

  /// As team_for(), but it waits for nobody. If the communicator has a promotion, the call must go to its outcome.
  TeamState& team_at_once(CommunicatorState& communicator) {
    if (communicator.promotion && communicator.promotion->outcome() != nullptr) end_promotion(communicator);
    return communicator.team != nullptr ? *communicator.team : borrow(communicator);
  }

  /// The same, but it waits for that outcome.
  TeamState& team_after_promotion(CommunicatorState& communicator);

  /// Counts a nonblocking call that is about to start on a borrowed team, and begins a promotion once that is due.
  void promote_if_due(CommunicatorState& communicator, const Signature& signature);

  /// For a call that this rank leaves to MPI to refuse, so that ranks whose call was good learn of it.
  void refuse(CommunicatorState& communicator, CollectiveFunction function, int root);

  /// Whether the communicator's last call failed for what another rank found.
  bool has_only_heard_of_a_failure(const CommunicatorState& communicator) noexcept;

  /// For a communicator that has been freed. Waits for nobody.
  void forget(CommunicatorState& communicator) noexcept;

 private:
  TeamState& borrow(CommunicatorState& communicator);
  TeamState& borrow_or_promote(CommunicatorState& communicator, Collective collective);
  std::unique_ptr<TeamState> make_team(const CommunicatorState& communicator, std::uint64_t context_id) const;
  void prepare(TeamState& team, std::span<const int> world_ranks) const;
  PooledTeam& find_or_make_pooled(const CommunicatorState& communicator);
  void give_back(CommunicatorState& communicator) noexcept;
  TeamState* add_candidate(const CommunicatorState& communicator) noexcept;
  void end_candidacy(CommunicatorState& communicator, TeamState* candidate, bool has_won) noexcept;
  void end_promotion(CommunicatorState& communicator) noexcept;
  void try_for_own_team(CommunicatorState& communicator, TeamState& borrowed, Collective collective);

  Team world_;
  Group world_group_{MPI_COMM_WORLD};
  bool may_lend_on_;
  std::optional<LentMemory> for_messages_;  // if the ranks read buffers in place

  std::mutex mutex_;  // for all below, and what a PooledTeam and its holder know of each other
  std::list<PooledTeam> pool_;
  std::uint64_t uses_ = 0;
  std::list<std::unique_ptr<TeamState>> own_;
  std::size_t persistent_teams_ = 0;              // among those
  std::list<std::unique_ptr<TeamState>> failed_;  // kept, like the next, since MPI may still be reading their slots
  std::list<PooledTeam> failed_pooled_;
};

}  // namespace mullion::detail
