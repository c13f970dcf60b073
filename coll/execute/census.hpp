#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "rma/team/roster.hpp"

namespace mullion::detail {

/// Tells ranks how much this one has for them, with no word to those for which it has nothing. A rank that enters a
/// barrier once its own counts are delivered has, when it leaves, heard all that were meant for it.
class Census {
 public:
  explicit Census(Roster& roster) : roster_(roster) {}

  void tell(int peer, std::size_t count, const CallId& call) {
    const Notice notice{call, count, roster_.rank()};
    outbox_.send(roster_.endpoint, peer, Tag::counts, {bytes_in(notice), SendMode::synchronous});
  }

  bool is_delivered() { return outbox_.empty(); }

  /// Takes in what has arrived. Some may be for the next call, from ranks that have left the barrier.
  void listen() {
    Notice notice;
    while (roster_.endpoint.try_receive(Tag::counts, writable_bytes_in(notice)))
      heard_.emplace(notice.call.number, notice);
  }

  /// By rank, after the barrier.
  std::vector<std::size_t> take_counts(const CallId& call) {
    listen();
    std::vector<std::size_t> counts(at(roster_.size()));
    while (!heard_.empty() && heard_.begin()->first <= call.number) {
      const Notice notice = heard_.extract(heard_.begin()).mapped();
      if (notice.call.digest != call.digest) roster_.monitor.diverged(call, static_cast<int>(notice.rank), notice.call);
      counts[static_cast<std::size_t>(notice.rank)] = notice.count;
    }
    return counts;
  }

 private:
  struct Notice {
    CallId call;
    std::size_t count = 0;
    std::int64_t rank = 0;
  };

  Roster& roster_;
  SendQueue outbox_;
  std::multimap<std::uint64_t, Notice> heard_;  // by call
};

}  // namespace mullion::detail
