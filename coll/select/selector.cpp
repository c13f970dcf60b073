#include "coll/select/selector.hpp"

#include <algorithm>
#include <functional>

#include "coll/select/defaults.hpp"

namespace mullion::detail {
namespace {

bool covers(const std::vector<Rule::Range>& ranges, std::uint64_t value) {
  return std::ranges::any_of(ranges, [&](Rule::Range range) { return range.low <= value && value <= range.high; });
}

}  // namespace

Selector::Selector(const Shape& shape, const Settings& settings, MemoryKind memory, const TuningFile::Section* tuned)
    : shape_(shape),
      reproducible_(settings.reproducible == true),
      memory_(memory),
      rules_(rules_in(settings.tune.value_or(""))) {
  if (tuned == nullptr) return;
  std::ranges::move(rules_in(memory == MemoryKind::host ? tuned->rules : tuned->stream_rules),
                    std::back_inserter(rules_));
  leave_ = parse_rules(tuned->leave);
  take_ = parse_rules(tuned->take);
}

std::vector<Rule> Selector::rules_in(std::string_view typed) const {
  std::vector<Rule> rules = parse_rules(typed);
  std::erase_if(rules, [&](const Rule& rule) {
    return !(memory_ == MemoryKind::host ? rule.for_host : rule.for_device) ||
           !covers(rule.team_sizes, at(shape_.size()));
  });
  std::ranges::stable_sort(rules, std::greater{}, &Rule::score);
  return rules;
}

bool Selector::applies(const Rule& rule, Collective collective, std::size_t bytes) const {
  return rule.collectives[index_of(collective)] && covers(rule.sizes, bytes * weight_of(collective));
}

Selection Selector::select(Collective collective, std::size_t bytes, Order needed) const {
  if (reproducible_ && traits_of(collective).reduces) needed = Order::fixed;
  const auto applies = [&](const Rule& rule) { return this->applies(rule, collective, bytes); };
  const auto named_by = [&](const Rule& rule) { return rule.algorithms[index_of(collective)]; };
  const auto can_run = [&](const Algorithm& algorithm) {
    return algorithm.serves(shape_.size()) && algorithm.abilities.order >= needed &&
           (memory_ == MemoryKind::host || !algorithm.abilities.is_host_only);
  };
  const auto is_banned = [&](const Algorithm& algorithm) {
    return std::ranges::any_of(
        rules_, [&](const Rule& rule) { return rule.score == 0 && applies(rule) && named_by(rule) == &algorithm; });
  };

  std::vector<const Algorithm*> candidates;  // best first
  for (const Rule& rule : rules_) {
    if (applies(rule) && named_by(rule) != nullptr) candidates.push_back(named_by(rule));
  }
  for (const Rating& rating : ratings(collective, shape_, bytes)) candidates.push_back(rating.algorithm);
  std::erase_if(candidates, [&](const Algorithm* algorithm) { return !can_run(*algorithm); });
  const auto allowed =
      std::ranges::find_if(candidates, [&](const Algorithm* algorithm) { return !is_banned(*algorithm); });
  Selection selection{allowed != candidates.end() ? *allowed : candidates.front()};

  for (std::size_t i = rules_.size(); i-- > 0;) {  // so that the best has the last word
    const Rule& rule = rules_[i];
    if (rule.score == 0 || !applies(rule) || (named_by(rule) != nullptr && named_by(rule) != selection.algorithm))
      continue;
    selection.radix = rule.radix.value_or(selection.radix);
    selection.slice_bytes = rule.slice.value_or(selection.slice_bytes);
    selection.access = rule.access.value_or(selection.access);
  }
  return selection;
}

std::size_t Selector::direct_limit(Collective collective) const {
  return std::min(direct_limit_of(collective, shape_), default_limit(collective));
}

std::size_t Selector::board_limit(Collective collective) const {
  return std::max(direct_limit(collective), std::min(steps_limit_of(collective, shape_), default_limit(collective)));
}

// Calls of fewer bytes get the default algorithm. Across nodes, its messages are the default ones too.
std::size_t Selector::default_limit(Collective collective) const {
  if (reproducible_ && traits_of(collective).reduces) return 0;
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  const std::size_t weight = weight_of(collective);
  for (const Rule& rule : rules_) {
    const bool changes_messages =
        shape_.nodes() > 1 && rule.collectives[index_of(collective)] && (rule.radix || rule.slice);
    if (rule.algorithms[index_of(collective)] == nullptr && !changes_messages) continue;
    for (const Rule::Range range : rule.sizes)
      limit = weight == 0 ? 0 : std::min<std::size_t>(limit, range.low / weight);
  }
  return limit;
}

const Rule* Selector::rule_for(const Algorithm& algorithm, std::size_t bytes) const {
  const auto found = std::ranges::find_if(rules_, [&](const Rule& rule) {
    return rule.algorithms[index_of(algorithm.collective)] == &algorithm && applies(rule, algorithm.collective, bytes);
  });
  return found != rules_.end() ? &*found : nullptr;
}

std::optional<bool> Selector::prefers_mpi(Signature signature) const {
  const bool is_mean = traits_of(signature.collective).counts == Counts::known_to_all;  // as the drop-in signs those
  const std::size_t bytes = signature.bytes * (is_mean ? at(shape_.size()) : 1);
  const auto names_it = [&](const Rule& rule) { return applies(rule, signature.collective, bytes); };
  if (std::ranges::any_of(leave_, names_it)) return true;
  return std::ranges::any_of(take_, names_it) ? std::optional{false} : std::nullopt;
}

std::size_t Selector::weight_of(Collective collective) const {
  const CollectiveTraits& traits = traits_of(collective);
  if (traits.counts != Counts::equal) return traits.counts == Counts::known_to_all ? 1 : 0;
  return has_all(traits.output) || collective == Collective::scatter ? at(shape_.size()) : 1;
}

}  // namespace mullion::detail
