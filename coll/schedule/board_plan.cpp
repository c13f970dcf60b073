#include "coll/schedule/board_plan.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace mullion::detail {
namespace {

// The sockets of a step's receivers on the node of `rank`, in the order of their posts.
std::vector<int> sockets_for(const Step& step, const Shape& shape, int rank) {
  std::vector<int> sockets;
  for (const int receiver : step.receivers) {
    const int socket = shape.locality_of(receiver).socket;
    if (shape.same_node(receiver, rank) && std::ranges::find(sockets, socket) == sockets.end())
      sockets.push_back(socket);
  }
  return sockets;
}

// The numbers of a sender's posts that `reader` reads, in order.
std::deque<std::size_t> posts_for(int reader, const std::vector<Step>& senders_steps, const Shape& shape) {
  std::deque<std::size_t> numbers;
  for (std::size_t first = 0; const Step& step : senders_steps) {
    const std::vector<int> sockets = sockets_for(step, shape, reader);
    const auto own = std::ranges::find(sockets, shape.locality_of(reader).socket);
    if (std::ranges::find(step.receivers, reader) != step.receivers.end())
      numbers.push_back(first + static_cast<std::size_t>(own - sockets.begin()));
    first += sockets.size();
  }
  return numbers;
}

}  // namespace

BoardPlan BoardPlan::compile(Schedule::Recipe recipe, const Shape& shape, int rank, Collective collective, int root) {
  const Problem problem{collective, only_signals(collective) ? 0U : 1U, root};
  BoardPlan plan;
  std::map<std::size_t, Local> scratch;  // by offset
  const auto local = [&](const Blocks& blocks) {
    if (blocks.size() != 1) throw FlawedSchedule{Flaw::malformed, "a step on the board has a list of blocks"};
    if (blocks.front().area != Area::scratch) return blocks.front().area == Area::input ? input : output;
    const auto [entry, is_new] = scratch.try_emplace(blocks.front().offset, plan.locals);
    return is_new ? plan.locals++ : entry->second;
  };
  std::map<int, std::deque<std::size_t>> unread;  // by peer
  const auto next_post_of = [&](int peer) -> std::size_t {
    if (!shape.same_node(peer, rank)) return 0;
    const auto [entry, is_new] = unread.try_emplace(peer);
    if (is_new) entry->second = posts_for(rank, Schedule::build(recipe, shape, peer, problem), shape);
    if (entry->second.empty())
      throw FlawedSchedule{Flaw::deadlock, "a step on the board awaits a post that is not made"};
    const std::size_t number = entry->second.front();
    entry->second.pop_front();
    return number;
  };

  for (const detail::Step& step : Schedule::build(recipe, shape, rank, problem)) {
    Step& added = plan.steps.emplace_back();
    for (const Source& source : step.sources)
      added.operands.push_back({source.peer, source.peer ? next_post_of(*source.peer) : local(source.blocks)});
    if (!step.target.empty()) added.target = local(step.target);
    if (!added.target && added.operands.size() > 1 && problem.count > 0) added.target = plan.locals++;
    added.posts = sockets_for(step, shape, rank).size();
    added.first_post = std::exchange(plan.posts, plan.posts + added.posts);
    for (const int receiver : step.receivers)
      shape.same_node(receiver, rank) ? plan.readers.push_back(receiver) : added.far_receivers.push_back({receiver});
  }
  return plan;
}

}  // namespace mullion::detail
