#pragma once

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <tuple>
#include <vector>

#include "coll/algorithms/catalogue.hpp"
#include "coll/schedule/graph.hpp"

namespace mullion::test {

inline const detail::Algorithm& algorithm_called(Collective collective, std::string_view name) {
  return *std::ranges::find_if(detail::catalogue(),
                               [&](const auto& a) { return a.collective == collective && a.name == name; });
}

/// All messages of one call with root 0, whose blocks all have `bytes`.
class Messages {
 public:
  struct Message {
    int from;
    int to;
    std::size_t bytes;
  };

  Messages(const detail::Algorithm& algorithm, const detail::Shape& shape, std::size_t bytes, int radix = 4) {
    using namespace detail;
    const CollectiveTraits& traits = traits_of(algorithm.collective);
    for (int rank = 0; rank < shape.size(); ++rank) {
      const auto layout = [&](Extent extent) {
        const bool is_uneven = traits.counts != Counts::equal && has_all(extent) && blocks_in(extent, 1, rank == 0) > 0;
        return is_uneven ? Layout{std::vector(at(shape.size()), bytes)} : Layout{};
      };
      const Problem problem{
          algorithm.collective, only_signals(algorithm.collective) ? 0 : bytes, 0, false, radix, layout(traits.input),
          layout(traits.output)};
      plans_.push_back(compile(Schedule::build(algorithm.recipe, shape, rank, problem),
                               std::numeric_limits<std::size_t>::max() / 2));
      chains_.emplace_back(plans_.back().steps.size(), unknown);
    }
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; rank < shape.size(); ++rank) {
        for (std::size_t step = 0; step < chains_[at(rank)].size(); ++step) moved |= try_step(rank, step);
      }
    }
  }

  [[nodiscard]] const std::vector<Message>& all() const { return all_; }

  /// The most messages of which each waits for the one before.
  [[nodiscard]] int longest_chain() const { return longest_; }

  [[nodiscard]] std::size_t most_bytes_sent() const {
    std::vector<std::size_t> sent(plans_.size());
    for (const Message& message : all_) sent[detail::at(message.from)] += message.bytes;
    return std::ranges::max(sent);
  }

 private:
  static constexpr int unknown = -1;

  bool try_step(int rank, std::size_t index) {
    const detail::PlannedStep& step = plans_[detail::at(rank)].steps[index];
    std::vector<int>& chains = chains_[detail::at(rank)];
    const auto link_from = [&](int peer) -> std::deque<int>& { return links_[{peer, rank, step.lane}]; };
    if (chains[index] != unknown ||
        std::ranges::any_of(step.after, [&](auto on) { return chains[on.step] == unknown; }) ||
        std::ranges::any_of(step.sources,
                            [&](const auto& source) { return source.peer && link_from(*source.peer).empty(); })) {
      return false;
    }
    int chain = 0;
    for (const detail::Dependency on : step.after) chain = std::max(chain, chains[on.step]);
    for (const detail::Source& source : step.sources) {
      if (!source.peer) continue;
      chain = std::max(chain, link_from(*source.peer).front() + 1);
      link_from(*source.peer).pop_front();
    }
    std::size_t bytes = 0;
    for (const std::size_t count : step.counts) bytes += count;
    for (const detail::Link link : step.receivers) {
      links_[{rank, link.peer, link.lane}].push_back(chain);
      all_.push_back({rank, link.peer, bytes});
    }
    chains[index] = chain;
    longest_ = std::max(longest_, chain);
    return true;
  }

  std::vector<detail::StepGraph> plans_;
  std::vector<std::vector<int>> chains_;  // by rank and step
  std::map<std::tuple<int, int, detail::Lane>, std::deque<int>> links_;
  std::vector<Message> all_;
  int longest_ = 0;
};

}  // namespace mullion::test
