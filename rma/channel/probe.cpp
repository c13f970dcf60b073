#include "rma/channel/probe.hpp"

#include <algorithm>
#include <array>

#include "rma/channel/remote_channel.hpp"
#include "rma/team/agreement.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

void pass_on(TeamContext& context, Channel& channel, SlotPool& pool, Link from, Link to) {
  constexpr std::size_t bytes = 256;
  Monitor& monitor = context.monitor;
  const CallId call = monitor.current();

  SlotPool::Slot* slot = nullptr;
  wait_until(monitor, to.peer,
             [&] { return channel.has_credit(to) && (slot = pool.acquire(bytes, SendPriority::oldest)); });
  write_header(*slot, {call, bytes});
  slot->add_reader(channel, to, channel.send(to, {{slot->data(), bytes}, {}, Protocol::staged}, call));

  wait_until(monitor, from.peer, [&] { return channel.peek(from, call) != nullptr; });
  channel.release(from);
  wait_until(monitor, to.peer, [&] { return !channel.dependent_peer(); });
}

}  // namespace

std::chrono::nanoseconds time_channel(TeamContext& context, Channel& channel, SlotPool& pool) {
  using Clock = std::chrono::steady_clock;
  const Shape& shape = context.shape;
  std::array<std::chrono::nanoseconds, 7> times{};
  if (shape.local_rank(context.rank()) == 0) {
    const int node = shape.node_of(context.rank());
    const Link from{shape.ranks_on(rank_behind(node, 1, shape.nodes())).front()};
    const Link to{shape.ranks_on((node + 1) % shape.nodes()).front()};
    for (auto& time : times) {
      const Clock::time_point start = Clock::now();
      pass_on(context, channel, pool, from, to);
      time = Clock::now() - start;
    }
  }
  std::ranges::sort(times);  // the median ignores the making of connections
  const auto median = static_cast<std::uint64_t>(times[times.size() / 2].count());
  return std::chrono::nanoseconds{~minimum(context, ~median)};
}

}  // namespace mullion::detail
