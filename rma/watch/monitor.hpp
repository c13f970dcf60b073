#pragma once

#include <atomic>
#include <chrono>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "lib/signature.hpp"
#include "rma/watch/call_counter.hpp"
#include "rma/watch/stalls.hpp"

namespace mullion::detail {

/// Watches a team's work that runs beside the host.
class Watchdog {
 public:
  Watchdog() = default;
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  virtual ~Watchdog() = default;

  /// Why that work has raised its alarm.
  [[nodiscard]] virtual Cause cause() const = 0;

  /// Has it end, since the team is broken.
  virtual void stop() noexcept = 0;
};

/// Finds out why a team's call does not finish: another rank made a different call, left, broke the team or died, or
/// time ran out. To that end it is told of each call.
class Monitor {
 public:
  /// How this team's waits should behave.
  struct WaitPolicy {
    std::chrono::nanoseconds timeout{};        ///< zero for none
    std::chrono::nanoseconds stall_warning{};  ///< likewise
    bool polls_mpi = true;                     ///< a look at a channel may be an MPI call
  };

  using Neighbour = Peers::Neighbour;

  Monitor(int rank, WaitPolicy wait_policy);

  /// From now on, tells peers of trouble by messages.
  void use_messages(const Endpoint& endpoint) { peers_.endpoint = &endpoint; }

  /// From now on, can start a survey and notice deaths.
  void use_directory(Directory directory) { peers_.directory = std::move(directory); }
  void rename(std::string name) { peers_.directory.rename(std::move(name)); }
  [[nodiscard]] const Directory& directory() const { return peers_.directory; }

  /// From now on, keeps this rank's status in node memory. `neighbours` are in rank order.
  void use_node_memory(Status& own, std::vector<Neighbour> neighbours);

  /// From now on, and until close(), the team is broken once `alarm` is not 0.
  void use_watchdog(Watchdog& watchdog, const std::atomic<std::uint32_t>& alarm);

  /// From now on, a call fails alone if the ranks agree on its outline() and on the order of calls, and differ only in
  /// what they pass. The team stays whole. All ranks do this at the same point. It applies to blocking calls only.
  void let_calls_fail_alone() { calls_.calls_fail_alone = true; }

  /// Takes the team's next call number. An Error if the team is broken.
  CallId enter(const Signature& signature) {
    if (is_broken()) [[unlikely]] {
      check();
    }
    const CallId call = calls_.next(signature);
    peers_.own->record(call);
    return call;
  }

  /// Takes a number for a call whose arguments were bad. If every rank's were, the team goes on.
  void refuse(Collective collective = {}, int root = 0);

  /// Throws `error` for the current call. That breaks the team, unless calls fail alone.
  [[noreturn]] void fail_call(const Error& error);

  /// Whether the exception being handled is one by which a call fails alone.
  [[nodiscard]] bool may_fail_alone() const noexcept;

  /// Tells the other ranks that the current call has failed alone.
  void give_up_call();

  /// Whether a message of call `number` is left over from one that failed alone. Only its low 32 bits count.
  [[nodiscard]] bool is_left_over(std::uint64_t number) const {
    return calls_.calls_fail_alone && static_cast<std::int32_t>(number - peers_.own->reached()) < 0;
  }

  [[nodiscard]] const CallCounter& calls() const { return calls_; }

  /// The ranks of other nodes on which a call has failed alone. They may have left messages behind.
  [[nodiscard]] const std::set<int>& remote_failures() const { return remote_failures_; }

  /// Shows the node's ranks the oldest call that is still queued here, or 0 for none.
  void hold(std::uint64_t number) const { peers_.own->hold(number); }

  /// The last call entered.
  [[nodiscard]] CallId current() const { return peers_.own->recall(peers_.own->entered()).value_or(CallId{}); }

  [[nodiscard]] bool is_broken() const { return peers_.own->is_broken() || is_alarmed(); }

  /// One of the last calls, or else just its number.
  [[nodiscard]] CallId recall(std::uint64_t number) const {
    return peers_.own->recall(number).value_or(CallId{number, 0, {}});
  }

  /// Whether some call has gone wrong on any rank, so that messages of it, or receives for those, may be left over.
  [[nodiscard]] bool may_have_left_overs() const {
    const auto is_trouble = [](const auto& entry) { return entry.second.kind != StatusMessage::Kind::in_call; };
    return has_refused_ || is_broken() || !remote_failures_.empty() || std::ranges::any_of(heard_, is_trouble);
  }

  /// Goes on with another team's calls. It must have neither left-over messages nor node memory.
  void go_on_from(const CallCounter& calls);

  [[nodiscard]] WaitPolicy& wait_policy() { return wait_policy_; }

  /// Whether the team's cause is another rank's finding, which that rank throws.
  [[nodiscard]] bool has_adopted_cause() const { return has_adopted_cause_; }

  /// Whether this rank has thrown the team's cause, or refused a call.
  [[nodiscard]] bool has_told_program() const { return has_thrown_ || has_refused_; }

  /// A mismatch that this rank knows of.
  [[nodiscard]] std::optional<Cause> mismatch() const {
    const bool is_known = peers_.own->is_broken() && peers_.own->cause().code == ErrorCode::mismatch;
    return is_known ? std::optional{peers_.own->cause()} : std::nullopt;
  }

  /// Whether a rank has died or never joined, so that the team cannot end.
  [[nodiscard]] bool is_beyond_repair() const {
    return peers_.own->is_broken() && peers_.own->cause().is_beyond_repair;
  }

  enum class Timeout : std::uint8_t { heeded, ignored };

  /// For a wait that has grown long: warns of a stall, and throws if it may never end.
  void inspect(int awaited, std::chrono::nanoseconds waited, Timeout timeout = Timeout::heeded);

  /// The same for a wait that any rank may end, outside the order of calls. If all others have left in good order, the
  /// Error leaves the team whole, since their signal may have come since the last look.
  void inspect_wait_for_signal(std::chrono::nanoseconds waited);

  /// The same for a wait to do `what` `peer`, as in "receive from". One that ignores the timeout gives no warning.
  void inspect_wait_for_message(std::string_view what, int peer, std::chrono::nanoseconds waited, Timeout timeout);

  /// Throws if the team is broken, or an exception has taken out a rank from which a signal might be due.
  void check_signallers();

  /// Throws if the team is broken, as far as this rank can know.
  void check();

  /// Data for `mine` came with another digest. `theirs` is empty if the peer has forgotten it.
  [[noreturn]] void diverged(const CallId& mine, int peer, const std::optional<CallId>& theirs);

  /// Whether this rank will still take part in the team's end.
  enum class Repair : std::uint8_t { possible, impossible };

  /// Breaks the team, unless an earlier cause already has, and tells the other ranks.
  void break_off(const Error& error, std::uint64_t first_lost_call, Repair repair = Repair::possible) noexcept;

  /// The same for the exception being handled, which it returns as an Error.
  Error break_off_for_exception(std::uint64_t first_lost_call, Repair repair = Repair::possible) noexcept;
  Error break_off_later_calls() noexcept { return break_off_for_exception(current().number + 1); }

  /// This rank will make no more calls.
  void leave() noexcept;

  /// For the team's end: answers peers that still wait. True once they have received all that this rank told them.
  bool wind_down();

  /// After the team's end: stops using node memory and MPI, and fails every later call with `error`.
  void close(const Error& error);

 private:
  static constexpr std::uint64_t every_call = std::numeric_limits<std::uint64_t>::max();
  static constexpr std::atomic<std::uint32_t> no_alarm{0};

  [[nodiscard]] bool is_alarmed() const {
    return alarm_.load(std::memory_order_acquire)->load(std::memory_order_acquire) != 0;  // pair with their writers
  }
  [[noreturn]] void throw_cause();
  [[nodiscard]] std::map<int, Departure> departures() const;
  void read_status_messages();
  void publish(Cause cause);
  void adopt(const Cause& cause, std::uint64_t horizon);
  void compare(int peer, const Status& theirs);
  void compare(int peer, const CallId& theirs);
  void notice_departure(int peer, std::uint64_t last_call, Departure how);
  void check_peers(std::uint64_t horizon);
  void note_waiting(std::chrono::nanoseconds waited);
  void look_for_the_dead();
  [[nodiscard]] bool has_long_left(int peer);

  // In failed_calls.cpp.
  void note_failure();
  void hear_of_call(const StatusMessage& message);
  void throw_if_call_has_failed();

  CallCounter calls_;
  std::atomic<const std::atomic<std::uint32_t>*> alarm_{&no_alarm};
  std::unique_ptr<Status> private_status_ = std::make_unique<Status>();
  Peers peers_;
  WaitPolicy wait_policy_;

  std::mutex mutex_;  // for all below, for status messages, and for all but enter()'s writes to the status
  Watchdog* watchdog_ = nullptr;
  StallReporter stalls_{peers_, wait_policy_.stall_warning};
  std::multimap<std::uint64_t, StatusMessage> heard_;  // by the first call of ours to which each matters
  std::set<int> remote_failures_;
  std::optional<StatusMessage> remote_mismatch_;  // from another node, on a call that fails alone
  std::set<int> asked_to_say_goodbye_;
  std::map<int, Moment> seen_gone_;
  Moment next_look_for_the_dead_;
  std::uint64_t last_call_told_ = 0;
  bool has_told_history_ = false;
  bool has_refused_ = false;
  bool has_thrown_ = false;
  std::atomic<bool> has_adopted_cause_{false};
};

}  // namespace mullion::detail
