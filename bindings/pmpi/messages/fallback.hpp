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
/// The background thread must not probe even under MPI_THREAD_MULTIPLE, since MPI's progress runs the program's
/// operators. The transport's lock guards all of it, and every listed receive.
class Fallback {
 public:
  /// A receive that has been unmatched.
  struct Entry {
    ProgramMessage* receive = nullptr;  ///< null unless it is listed, which only its own thread changes
    bool is_left_alone = false;         ///< No thread need be waiting for it.
    ChainHook<Entry> hook;
  };

  /// Lives while this thread is in a call of MPI's that may block.
  class Blocking {
   public:
    explicit Blocking(Fallback& fallback) : fallback_(fallback) { fallback.count_blocking(1); }
    Blocking(const Blocking&) = delete;
    Blocking& operator=(const Blocking&) = delete;
    ~Blocking() { fallback_.count_blocking(-1); }

   private:
    Fallback& fallback_;
  };

  Fallback(MessageRouter& router, HeldReceives& held) : router_(router), held_(held) {}

  // The caller holds the lock for these two.
  void add(Entry& entry, ProgramMessage& receive) {
    entry.receive = &receive;
    entry.is_left_alone = false;
    receives_.push_back(entry);
  }
  void remove(Entry& entry) noexcept { receives_.erase(entry).receive = nullptr; }

  /// For a held receive whose thread goes on to something else.
  void leave_alone(Entry& entry);

  /// For a thread that is Blocking, before its call.
  void prepare_to_block() {
    if (held_.any()) hand_over_held();
  }

  /// For MPI_Comm_free, after which the communicator cannot be probed.
  void prepare_to_free(MPI_Comm communicator);

  /// A window or a file, by its handle's bits.
  enum class Kind : std::uint8_t { window, file };
  using Object = std::tuple<Kind, std::uintptr_t>;
  void note_open(Object object);
  void note_closed(Object object);

 private:
  // With threads this pairs with the count of held receives, so that one of the two threads sees the other.
  void count_blocking(int change) {
    if (has_threads_) {
      blocking_calls_.fetch_add(change);
    } else {
      blocking_calls_.store(blocking_calls_.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
    }
  }
  void hand_over_held();
  void hand_over(const CommunicatorState& communicator);

  MessageRouter& router_;
  HeldReceives& held_;
  Chain<Entry, &Entry::hook> receives_;  // in the order of their posting
  const bool has_threads_ = mpi_allows_threads();
  std::atomic<int> blocking_calls_{0};
  std::set<Object> open_;  // not a count, since a profiler makes each call a second time
};

}  // namespace mullion::detail
