#include "rma/watch/survey.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "lib/text.hpp"

namespace mullion::detail {
namespace {

std::string joined(const std::vector<std::string>& items, std::string_view last_separator) {
  std::string list;
  for (const std::string& item : items)
    list += text(list.empty() ? "" : &item == &items.back() ? last_separator : ", ", item);
  return list;
}

// "rank 3", or "ranks 1, 4 to 9 and 20 more". `known` are in order, and some of `count`.
std::string ranks_text(std::span<const int> known, std::size_t count) {
  constexpr std::size_t most_items = 12;
  constexpr std::size_t shortest_run = 5;
  std::vector<std::string> items;
  std::size_t named = 0;
  while (named < known.size() && items.size() < most_items) {
    std::size_t run = 1;
    while (named + run < known.size() && known[named + run] == known[named + run - 1] + 1) ++run;
    if (run < shortest_run) run = 1;
    items.push_back(run == 1 ? text(known[named]) : text(known[named], " to ", known[named + run - 1]));
    named += run;
  }
  if (named < count) items.push_back(text(count - named, " more"));
  return text(count == 1 ? "rank " : "ranks ", joined(items, " and "));
}

std::string_view lag_text(Lag lag, bool is_one) {
  if (lag == Lag::absent) return is_one ? "has not arrived" : "have not arrived";
  if (lag == Lag::idle)
    return is_one ? "has started it but does not advance it" : "have started it but do not advance it";
  return is_one ? "still waits for something earlier" : "still wait for something earlier";
}

}  // namespace

void SurveyAnswer::note(int rank, Lag behind) {
  if (behind < lag || behind == Lag::none) return;
  if (behind > lag) count = 0;
  lag = behind;
  if (count < first_ranks.size()) first_ranks[count] = rank;
  ++count;
}

Survey::Survey(const Directory& directory)
    : directory_(directory), answered_(at(directory.size())), unanswered_(directory.size()) {
  for (int rank = 0; rank < directory.size(); ++rank) ranks_by_node_[directory.node_of(rank)].push_back(rank);
}

void Survey::note(int rank, const SurveyAnswer& answer) {
  if (rank >= directory_.size() || answered_[at(rank)]) return;
  const auto mark = [&](int other) {
    unanswered_ -= answered_[at(other)] ? 0 : 1;
    answered_[at(other)] = true;
  };
  mark(rank);
  if (answer.covers_node) std::ranges::for_each(ranks_by_node_[directory_.node_of(rank)], mark);

  if (answer.lag < lag_) return;
  if (answer.lag > lag_) {
    known_laggards_.clear();
    lagging_ = 0;
  }
  lag_ = answer.lag;
  lagging_ += answer.count;
  known_laggards_.insert(answer.first_ranks.begin(),
                         answer.first_ranks.begin() + std::min<std::size_t>(answer.count, answer.first_ranks.size()));
}

// Whole nodes, and then ranks that share no memory with those of their node that did answer.
std::vector<std::string> Survey::silences() const {
  constexpr std::size_t most_hosts = 4;
  const auto is_silent = [&](int rank) { return !answered_[at(rank)]; };
  std::vector<int> on_silent_nodes;
  std::vector<int> others;
  std::vector<std::string> hosts;
  std::size_t silent_nodes = 0;
  for (const auto& [node, ranks] : ranks_by_node_) {
    const bool is_whole = std::ranges::all_of(ranks, is_silent);
    std::ranges::copy_if(ranks, std::back_inserter(is_whole ? on_silent_nodes : others), is_silent);
    if (is_whole && ++silent_nodes <= most_hosts) hosts.push_back(directory_.host_of(node));
  }
  if (silent_nodes > most_hosts) hosts.push_back(text(silent_nodes - most_hosts, " more"));
  std::ranges::sort(on_silent_nodes);
  std::ranges::sort(others);

  std::vector<std::string> parts;
  if (!hosts.empty()) {
    const bool is_one = hosts.size() == 1;
    parts.push_back(text(ranks_text(on_silent_nodes, on_silent_nodes.size()), is_one ? " on node " : " on nodes ",
                         joined(hosts, " and "), is_one ? ", which is not answering" : ", which are not answering"));
  }
  if (!others.empty()) {
    parts.push_back(
        text(ranks_text(others, others.size()), others.size() == 1 ? ", which is" : ", which are", " not answering"));
  }
  return parts;
}

std::string Survey::culprits() const {
  std::vector<std::string> parts = silences();
  if (names_laggards()) {
    const std::vector<int> known{known_laggards_.begin(), known_laggards_.end()};
    parts.insert(parts.begin(), text(ranks_text(known, lagging_), ", which ", lag_text(lag_, lagging_ == 1)));
  }
  return joined(parts, ", and ");
}

std::optional<int> Survey::first_culprit() const {
  if (names_laggards()) return *known_laggards_.begin();
  const auto silent = std::find(answered_.begin(), answered_.end(), false);
  return silent != answered_.end() ? std::optional{static_cast<int>(silent - answered_.begin())} : std::nullopt;
}

}  // namespace mullion::detail
