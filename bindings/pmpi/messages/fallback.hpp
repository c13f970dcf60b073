#pragma once

#include <set>
#include <tuple>

#include "bindings/pmpi/messages/held_receives.hpp"

namespace mullion::detail {

class MessageRouter;
struct CommunicatorState;

/// Hands a communicator's receives back to MPI, for a rank that could not serve them.
///
/// Only a probe matches a held receive with a message from another node, and nothing probes while the rank is blocked
/// in MPI. So before a call that may block, a rank with a held receive has its node's ranks send to it by MPI on that
/// communicator, for good. Once their earlier messages are in, it posts its unmatched receives with MPI, in their
/// order. Most calls on a window or a file may block, so having one open counts as being in such a call.
///
/// There is none under MPI_THREAD_MULTIPLE, where the background thread probes. So one thread calls it at a time.
class Fallback {
 public:
  /// A nonblocking receive, from its start until it has been completed.
  struct Entry {
    ProgramMessage* receive = nullptr;  ///< null unless it is listed
    ChainHook<Entry> hook;
  };

  /// Lives while this rank is in a call of MPI's that may block.
  class Blocking {
   public:
    explicit Blocking(Fallback& fallback) : fallback_(fallback) {
      if (fallback.held_.any()) fallback.hand_over_held();
      ++fallback.blocking_calls_;
    }
    Blocking(const Blocking&) = delete;
    Blocking& operator=(const Blocking&) = delete;
    ~Blocking() { --fallback_.blocking_calls_; }

   private:
    Fallback& fallback_;
  };

  Fallback(MessageRouter& router, HeldReceives& held) : router_(router), held_(held) {}

  void add(Entry& entry, ProgramMessage& receive) {
    entry.receive = &receive;
    receives_.push_back(entry);
    if (held_.any() && (blocking_calls_ > 0 || !open_.empty())) hand_over_held();
  }

  void remove(Entry& entry) noexcept { receives_.erase(entry).receive = nullptr; }

  /// A window or a file, by its handle's bits.
  enum class Kind : std::uint8_t { window, file };
  using Object = std::tuple<Kind, std::uintptr_t>;
  void note_open(Object object) { open_.insert(object); }
  void note_closed(Object object) { open_.erase(object); }

 private:
  void hand_over_held();
  void hand_over(const CommunicatorState& communicator);

  MessageRouter& router_;
  HeldReceives& held_;
  Chain<Entry, &Entry::hook> receives_;  // in the order of their posting
  int blocking_calls_ = 0;
  std::set<Object> open_;  // not a count, since a profiler makes each call a second time
};

}  // namespace mullion::detail
