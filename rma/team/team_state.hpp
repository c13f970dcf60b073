#pragma once

#include <unistd.h>
#include <mullion/team.hpp>

#include <atomic>
#include <memory>

#include "lib/text.hpp"
#include "rma/channel/channels.hpp"
#include "rma/memory/heap.hpp"
#include "rma/memory/one_sided_heap.hpp"
#include "rma/messages/queues.hpp"
#include "rma/remote/rma_queues.hpp"
#include "rma/team/registry.hpp"
#include "rma/team/team_context.hpp"
#include "rma/team/team_work.hpp"

namespace mullion::detail {

/// What a Team is a handle to.
class TeamState : public std::enable_shared_from_this<TeamState> {
 public:
  /// Takes the arguments of a TeamContext. The channels are still to be opened.
  template <class... ContextArguments>
  explicit TeamState(ContextArguments&&... arguments)
      : context(std::forward<ContextArguments>(arguments)...),
        heap(context),
        channels(context, heap),
        rma_queues(context),
        one_sided_heap(context, rma_queues),
        messages(context) {
    work.add(rma_queues);
    work.add(messages);
  }

  /// Whether a rule names one of the one-sided algorithms.
  [[nodiscard]] bool is_tuned_for_window() const;

  /// Collective. Makes the window of those algorithms, if so.
  void open_window_if_tuned_for();

  /// Gives up the detached collectives, sends and receives. If there are any, that breaks the team.
  void abandon_detached_calls() const noexcept;

  /// Throws the exception being handled again. If it is a failure of MPI, or std::bad_alloc, that first breaks the team
  /// and gives up all its calls, and what is thrown is an Error.
  [[noreturn]] void pass_on_failure();

  /// This rank has let go of its last handle. Waits only for its detached calls.
  void drop() noexcept;
  [[nodiscard]] bool is_dropped() const { return dropped_.load(); }

  /// Whether this process is a rank's forked child, which shares its node memory but must leave it alone.
  [[nodiscard]] bool is_forked() const { return getpid() != process_; }

  /// Whether it is dropped, and nothing in this process stands in the way of end().
  [[nodiscard]] bool may_end_now() const;

  /// Collective, once dropped: gives back the team's windows and communicators, unless a rank has died. If it throws,
  /// it may be called again. `agreed_on` is the team on which the ranks have agreed to do so. If that breaks, some
  /// rank may never come, and its Error is thrown.
  void end(TeamContext* agreed_on = nullptr);
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Has every later call fail, and every region count as closed.
  void close();

  TeamContext context;
  Heap heap;
  Channels channels;
  RmaQueues rma_queues;
  OneSidedHeap one_sided_heap;  ///< opened by the public constructor, and by the drop-in for its world
  MessageQueues messages;
  std::unique_ptr<TeamWork> collectives;  ///< made on first use by a layer above, like the next
  std::unique_ptr<TeamWork> on_device;
  TeamWorkList work;

 private:
  // A minimum over all ranks that works on a broken team, and can be tested again after it has thrown. The word travels
  // as the label of an empty message.
  struct ClosingBarrier {
    bool test(const Endpoint& endpoint);

    std::uint64_t word = 0;
    Tag tag = Tag::closing;
    std::int64_t hops = 1;
    std::optional<TransportRequest> sent{};
    std::optional<TransportRequest> heard{};
  };

  static void await_attendance(TeamContext& agreeing);
  [[nodiscard]] bool come_to_rest();

  std::atomic<bool> dropped_{false};
  bool is_closed_ = false;
  bool has_ended_ = false;
  pid_t process_ = getpid();
};

struct TeamAccess {
  /// Collective. A team whose channels are still to be opened.
  static Team enrol(MPI_Comm communicator, const AllSettings& settings);

  /// Hands a new team to the registry, and returns its first handle.
  static Team admit(const std::shared_ptr<TeamState>& state);

  /// Collective. As Team's constructor, but with a tuning file that has been read.
  static Team make(MPI_Comm communicator, const AllSettings& settings);

  /// Collective over `members` alone, which are ranks of `parent`. They pass the same `id`, which no other team of
  /// theirs has had. The team has no one-sided regions.
  static Team among(const Team& parent, std::span<const int> members, std::uint64_t id);

  static TeamState& state_of(const Team& team) {
    if (!team)
      fail(ErrorCode::invalid_argument,
           "this team is empty: made from MPI_COMM_NULL, by a negative colour, "
           "or moved from");
    return *team.state_;
  }

  static const std::shared_ptr<TeamState>& handle_of(const Team& team) { return team.state_; }
};

}  // namespace mullion::detail
