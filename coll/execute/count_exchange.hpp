#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Tells ranks how much this one has for them, with no word to those for which it has nothing. A rank that enters a
/// barrier once its own counts are delivered has, when it leaves, heard all that were meant for it.
class CountExchange {
 public:
  explicit CountExchange(TeamContext& context) : context_(context) {}

  void tell(int peer, std::size_t count, const CallId& call) {
    const Message message{call, count, context_.rank()};
    outbox_.send(context_.endpoint, peer, Tag::counts, {bytes_in(message), SendMode::synchronous});
  }

  bool is_delivered() { return outbox_.empty(); }

  /// Takes in what has arrived. Some may be for the next call, from ranks that have left the barrier.
  void listen() {
    Message message;
    while (context_.endpoint.try_receive(Tag::counts, writable_bytes_in(message)))
      heard_.emplace(message.call.number, message);
  }

  /// By rank, after the barrier.
  std::vector<std::size_t> take_counts(const CallId& call) {
    listen();
    std::vector<std::size_t> counts(at(context_.size()));
    while (!heard_.empty() && heard_.begin()->first <= call.number) {
      const Message message = heard_.extract(heard_.begin()).mapped();
      if (message.call.digest != call.digest)
        context_.monitor.diverged(call, static_cast<int>(message.rank), message.call);
      counts[static_cast<std::size_t>(message.rank)] = message.count;
    }
    return counts;
  }

 private:
  struct Message {
    CallId call;
    std::size_t count = 0;
    std::int64_t rank = 0;
  };

  TeamContext& context_;
  SendQueue outbox_;
  std::multimap<std::uint64_t, Message> heard_;  // by call
};

}  // namespace mullion::detail
