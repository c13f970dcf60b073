#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "bindings/pmpi/report.hpp"
#include "coll/engine.hpp"

namespace mullion::detail {

/// Gives the program's communicators their teams. Those are costly and communicators may be many and brief, so each
/// starts with none, gets a light team when it needs one, and a full one only once it has earned it.
/// Until then, communicators with the same ranks are a family, and share one team for their allreduces. Those wait
/// for all ranks, so without threads all reach them in one order.
/// Every decision depends only on the calls made on the communicator, or is agreed, and so is the same on all its
/// ranks.
class Teams {
 public:
  struct Pooled {
    Team team;
    bool idle = false;
  };

  /// What is known of one communicator.
  struct Record {
    MPI_Comm communicator = MPI_COMM_NULL;
    int rank = 0;
    int size = 0;
    Verdict verdict = Verdict::handled;  ///< unless all its calls are left to MPI
    TeamState* full = nullptr;           ///< once earned

    std::unique_ptr<TeamState> light{};
    Pooled* pooled = nullptr;
    int first_tag = 0;  ///< of the light team
    Record* family = nullptr;
    std::uint64_t place_in_family = 0;  ///< from 1, in the order of joining. A family counts them here.
    std::uint64_t last_served = 0;      ///< by a family
    std::vector<int> members{};         ///< their ranks in MPI_COMM_WORLD, once needed
    std::uint64_t calls = 0;            ///< before it had a full team
    std::uint64_t merit = 0;
    std::uint64_t merit_needed = 0;

    [[nodiscard]] bool is_left_to_mpi() const { return verdict != Verdict::handled; }
  };

  /// Marks a communicator while this thread is freeing it. The program's delete callbacks may make collective calls on
  /// it then, before or after MPI has deleted the attribute that holds its record. So the record is kept until the end.
  class Freeing {
   public:
    Freeing(Teams& teams, MPI_Comm communicator)
        : teams_(teams), communicator_(communicator), outer_(std::exchange(innermost(), this)) {}
    Freeing(const Freeing&) = delete;
    Freeing& operator=(const Freeing&) = delete;
    ~Freeing();

   private:
    friend Teams;

    static Freeing*& innermost();
    static Freeing* of(MPI_Comm communicator);

    Teams& teams_;
    MPI_Comm communicator_;
    Freeing* outer_;
    std::unique_ptr<Record> record_;  // once no attribute holds it
  };

  /// Whether a call may be left to MPI while its communicator has no full team.
  enum class Need : std::uint8_t { if_earned, always };

  explicit Teams(Team world);
  Teams(const Teams&) = delete;
  Teams& operator=(const Teams&) = delete;
  ~Teams() = default;

  /// Null if MPI would refuse the communicator.
  Record* find(MPI_Comm communicator) {
    return communicator == MPI_COMM_WORLD ? &world_record_ : look_up(communicator);
  }

  /// The team for a call, or null if the call is left to MPI. Collective. On a family's team, `call` gets the
  /// communicator's place as its operand.
  TeamState* team_for(Record& record, Signature& call, Need need) {
    if (record.full != nullptr) return record.full;
    TeamState* const team = team_for_newcomer(record, call, need);
    if (record.family != nullptr && team == team_of(*record.family)) call.operand = record.place_in_family;
    return team;
  }

  /// For a call that this rank leaves to MPI to refuse, so that ranks whose call was good learn of it.
  void refuse(Record& record, Collective collective, int root);

  /// Why team_for() has given no team.
  static Verdict why_no_team(const Record& record);

  /// Whether the communicator's team is broken by what another rank found.
  bool has_only_heard_of_a_failure(MPI_Comm communicator) noexcept;

  /// Whether a reduce or allreduce of `bytes` is so small, and so early, that making even a light team would not pay.
  bool goes_without(Record& record, Collective collective, std::size_t bytes);

 private:
  static int forget(MPI_Comm communicator, int key, void* value, void* extra);

  static TeamState* team_of(const Record& record) { return record.full != nullptr ? record.full : record.light.get(); }

  Record* look_up(MPI_Comm communicator);
  void release(Record& record);
  void drop_light_team(Record& record);
  TeamState* team_for_newcomer(Record& record, Signature call, Need need);
  TeamState* familys_team(Record& record, const Signature& call);
  Record* found_family(Record& record);
  const std::vector<int>& members_of(Record& record) const;
  void make_light(Record& record);
  void promote(Record& record, Collective collective);
  bool adopt_idle(Record& record);
  int take_tags();

  Team world_;
  Record world_record_;
  Record self_record_{MPI_COMM_SELF, 0,
                      1};  // in no attribute, since MPI_Finalize deletes those before its callbacks end
  Group world_group_{MPI_COMM_WORLD};
  int key_ = MPI_KEYVAL_INVALID;
  int last_tag_ = largest_tag();
  bool has_families_ = false;  // unless some rank may use threads, or the settings are watchful
  std::list<Record> families_;
  std::array<std::array<std::size_t, basic_collective_count>, Board::most_ranks + 1> teamless_limits_{};  // by size
  std::atomic<int> light_teams_made_{0};

  std::mutex mutex_;  // for all below
  std::list<Pooled> pool_;
  std::vector<int> free_tags_;
  int next_tag_ = tags_per_team;
  std::vector<std::unique_ptr<TeamState>> retired_;  // They went wrong, and MPI may still be reading their slots.
};

}  // namespace mullion::detail
