#pragma once

#include <unistd.h>
#include <mullion/team.hpp>

#include <atomic>
#include <memory>

#include "lib/text.hpp"
#include "rma/channel/channels.hpp"
#include "rma/mail/mailroom.hpp"
#include "rma/memory/heap.hpp"
#include "rma/memory/one_sided_heap.hpp"
#include "rma/remote/traffic.hpp"
#include "rma/team/audit.hpp"
#include "rma/team/census.hpp"
#include "rma/team/registry.hpp"
#include "rma/team/roster.hpp"

namespace mullion::detail {

/// What this layer needs of a team's queue of collectives.
class CollectiveQueue : public PendingWork {
 public:
  virtual void wait_for_detached() = 0;

  /// These return once the calls use their buffers no more. An exception does not wait for them, but breaks the team.
  virtual void abandon_detached() noexcept = 0;
  virtual void let_go_of_all(Departure how) noexcept = 0;
};

/// What this layer needs of a team's state on the GPU.
class DeviceAnnex {
 public:
  DeviceAnnex() = default;
  DeviceAnnex(const DeviceAnnex&) = delete;
  DeviceAnnex& operator=(const DeviceAnnex&) = delete;
  virtual ~DeviceAnnex() = default;

  /// Returns once this rank's calls on streams have ended. An exception does not wait for peers, but breaks the team.
  virtual void let_go_of_all(Departure how) noexcept = 0;

  /// Freeing a GPU's memory waits for all its kernels, and another team's may be waiting for a later call of a peer's.
  [[nodiscard]] virtual bool may_end_now() const = 0;

  // The team's end, in this order. All ranks have let go before the first, and have disconnected before it is freed.
  virtual void disconnect() noexcept = 0;
  virtual bool sends_finished() = 0;
};

/// What a Team is a handle to.
class TeamState : public std::enable_shared_from_this<TeamState> {
 public:
  /// Takes the arguments of a Roster. The channels are still to be opened.
  template <class... RosterArguments>
  explicit TeamState(RosterArguments&&... arguments)
      : roster(std::forward<RosterArguments>(arguments)...),
        heap(roster),
        channels(roster, heap),
        traffic(roster),
        one_sided_heap(roster, traffic),
        mail(roster, one_sided_heap),
        census(roster),
        audit(roster) {}

  /// Whether a rule names one of the one-sided algorithms.
  [[nodiscard]] bool is_tuned_for_window() const;

  /// Collective. Makes the window of those algorithms, if so.
  void open_window_if_tuned_for();

  /// Gives up the detached collectives, sends and receives. If there are any, that breaks the team.
  void abandon_detached_calls() noexcept;

  /// Throws the exception being handled again. If it is a failure of MPI, or std::bad_alloc, that first breaks the team
  /// and gives up all its calls, and what is thrown is an Error.
  [[noreturn]] void pass_on_failure();

  /// This rank has let go of its last handle. Waits only for its detached calls.
  void drop() noexcept;
  [[nodiscard]] bool is_dropped() const { return dropped_.load(); }

  /// Whether this process is a rank's forked child, which shares its node memory but must leave it alone.
  [[nodiscard]] bool is_forked() const { return getpid() != process_; }

  /// Collective, once dropped: gives back the team's windows and communicators, unless a rank has died. If it throws,
  /// it may be called again.
  void end();
  [[nodiscard]] bool has_ended() const { return roster.all.get() == MPI_COMM_NULL; }

  /// Has every later call fail, and every region count as closed.
  void close();

  Roster roster;
  Heap heap;
  Channels channels;
  Traffic traffic;
  OneSidedHeap one_sided_heap;  ///< opened by the public constructor only
  Mailroom mail;
  Census census;
  Audit audit;
  std::unique_ptr<CollectiveQueue> collectives;                ///< made by coll/ on first use
  std::atomic<CollectiveQueue*> started_collectives{nullptr};  ///< the same for any thread, once it has deferred a call
  std::unique_ptr<DeviceAnnex> device_annex;                   ///< made by gpu/ on first use

 private:
  [[nodiscard]] bool come_to_rest();
  void print_unheard_mismatch() const;
  [[nodiscard]] bool has_no_message_under_way() const;

  std::atomic<bool> dropped_{false};
  bool is_closed_ = false;
  pid_t process_ = getpid();
};

struct TeamAccess {
  /// Collective. A team whose channels are still to be opened.
  static Team enrol(MPI_Comm communicator, const AllSettings& settings);

  /// Collective. As Team's constructor, but with a tuning file that has been read.
  static Team make(MPI_Comm communicator, const AllSettings& settings);

  static TeamState& state_of(const Team& team) {
    if (!team)
      fail(ErrorCode::invalid_argument,
           "this team is empty: made from MPI_COMM_NULL, by a negative colour, "
           "or moved from");
    return *team.state_;
  }

  static const std::shared_ptr<TeamState>& handle_of(const Team& team) { return team.state_; }
};

/// A team of some ranks of `carrier` that sends its messages on the carrier's communicator. It takes no communication
/// to make and nothing from MPI, and its results have the same bits as an ordinary team's. It has no regions, and
/// never ends. `addresses` holds each rank's rank in `carrier`, and tags that are free there. `identity` is the same on
/// all its ranks, and unlike that of any team that has had those tags.
std::unique_ptr<TeamState> make_light_team(TeamState& carrier, std::string name, int rank,
                                           std::vector<Address> addresses, std::uint64_t identity);

}  // namespace mullion::detail
