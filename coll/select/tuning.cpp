#include "coll/select/tuning.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <string>

#include "lib/settings/values.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

constexpr int largest_radix = 64;
constexpr std::size_t smallest_slice = 64;

// UCC's names.
constexpr std::array<std::string_view, 2> host_memories{"host", "cpu"};
constexpr std::array<std::string_view, 8> device_memories{"cuda", "cuda_managed", "cuda-managed", "cudamanaged",
                                                          "rocm", "rocm_managed", "rocm-managed", "rocmmanaged"};

bool is_among(std::span<const std::string_view> names, std::string_view word) {
  return std::ranges::find(names, word) != names.end();
}

// The tidy pieces between separators, without the blank ones.
std::vector<std::string> pieces_of(std::string_view whole, std::string_view separators) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(whole, separators)) {
    if (!tidy(piece).empty()) pieces.push_back(tidy(piece));
  }
  return pieces;
}

std::optional<std::uint64_t> number_or_infinity(std::string_view word) {
  if (word == "inf") return Rule::infinity;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc{} && end == word.end() ? std::optional{number} : std::nullopt;
}

std::optional<std::uint64_t> bytes_or_infinity(std::string_view word) {
  return word == "inf" ? Rule::infinity : parse_bytes(word);
}

class RuleReader {
 public:
  RuleReader(std::string place, std::string_view typed, TuningText::Fields allowed)
      : place_(std::move(place)), allowed_(allowed) {
    rule_.text = typed;
    for (const std::string& field : pieces_of(typed, ":")) {
      field_ = field;
      read_field();
    }
    const bool lists_collectives = rule_.collectives.any();
    if (!lists_collectives) rule_.collectives.set();
    if (const auto named = fields_.find("an algorithm"); named != fields_.end()) {
      field_ = named->second;
      find_algorithms(tidy(field_.substr(1)), lists_collectives);
    }
  }

  [[nodiscard]] const Rule& rule() const { return rule_; }

 private:
  template <class... Pieces>
  [[noreturn]] void refuse(Pieces... pieces) const {
    fail(ErrorCode::bad_setting, place_, ", field ", quoted(field_), ": ", pieces...);
  }

  void claim(std::string_view kind) {
    if (allowed_ == TuningText::Fields::calls_only && kind != "collectives" && kind != "sizes") {
      refuse("name only collectives and sizes here, as in allreduce:1m-inf");
    }
    const auto [entry, is_first] = fields_.try_emplace(kind, field_);
    if (!is_first) refuse("the rule has ", kind, " already, in ", quoted(entry->second), "; join rules by #");
  }

  void read_field() {
    const std::vector<std::string> words = pieces_of(field_, ",");
    if (field_.front() == '@') return claim("an algorithm");
    if (field_.front() == '[') return read_team_sizes();
    if (field_.find('=') != std::string::npos) return read_parameter();
    if (const auto score = number_or_infinity(field_)) {
      claim("a score");
      rule_.score = *score;
    } else if (field_.front() >= '0' && field_.front() <= '9') {
      claim("sizes");
      rule_.sizes = read_ranges(words, bytes_or_infinity, Singles::refused, "use ranges of bytes, as in 0-4k,1m-inf");
    } else if (!words.empty() && (is_among(host_memories, words[0]) || is_among(device_memories, words[0]))) {
      read_memories(words);
    } else {
      read_collectives(words);
    }
  }

  enum class Singles : std::uint8_t { refused, allowed };

  template <class Parse>
  std::vector<Rule::Range> read_ranges(const std::vector<std::string>& words, Parse parse, Singles singles,
                                       const char* advice) const {
    std::vector<Rule::Range> ranges;
    for (const std::string& word : words) {
      const std::size_t dash = word.find('-');
      const std::optional<std::uint64_t> low = parse(tidy(word.substr(0, dash)));
      const std::optional<std::uint64_t> high = dash != std::string::npos ? parse(tidy(word.substr(dash + 1))) : low;
      if (!low || !high || (dash == std::string::npos && singles == Singles::refused)) refuse(advice);
      if (*low > *high) refuse(quoted(word), " ends before it starts");
      ranges.push_back({*low, *high});
    }
    if (ranges.empty()) refuse(advice);
    return ranges;
  }

  void read_team_sizes() {
    constexpr const char* advice = "use team sizes in brackets, as in [2,8-16]";
    claim("team sizes");
    if (field_.back() != ']') refuse(advice);
    rule_.team_sizes =
        read_ranges(pieces_of(field_.substr(1, field_.size() - 2), ","), number_or_infinity, Singles::allowed, advice);
  }

  void read_parameter() {
    const std::string name = tidy(field_.substr(0, field_.find('=')));
    const std::string value = tidy(field_.substr(field_.find('=') + 1));
    if (name == "radix") {
      claim("a radix");
      rule_.radix = WholeNumber::parse(value).value_or(0);
      if (rule_.radix < 2 || rule_.radix > largest_radix) refuse("use a radix from 2 to ", largest_radix);
    } else if (name == "slice") {
      claim("a slice");
      rule_.slice = parse_bytes(value).value_or(0);
      if (rule_.slice < smallest_slice) refuse("use a slice of at least ", smallest_slice, " bytes, as in slice=16k");
    } else if (name == "via") {
      claim("a way");
      if (value != "put" && value != "get") refuse("use via=put or via=get");
      rule_.access = value == "put" ? Access::put : Access::get;
    } else {
      refuse("use radix=, slice= or via=");
    }
  }

  void read_memories(const std::vector<std::string>& words) {
    claim("memory types");
    rule_.for_host = rule_.for_device = false;
    for (const std::string& word : words) {
      rule_.for_host |= is_among(host_memories, word);
      rule_.for_device |= is_among(device_memories, word);
      if (is_among(host_memories, word) || is_among(device_memories, word)) continue;
      refuse(quoted(word), " is not a memory type; use host, cuda, cuda_managed, rocm or rocm_managed");
    }
  }

  void read_collectives(const std::vector<std::string>& words) {
    std::array<std::string_view, collective_traits.size()> names;
    std::ranges::transform(collective_traits, names.begin(), &CollectiveTraits::name);
    const auto unknown =
        std::ranges::find_if_not(words, [](const auto& word) { return collective_called(word).has_value(); });
    if (words.empty() || unknown != words.end()) {
      refuse(
          quoted(words.empty() ? field_ : *unknown), " is not a collective; use ", one_of(names),
          ". A field may also be host, cuda or rocm, sizes as in 0-4k, team sizes as in [2,8-16], a score, @algorithm, "
          "radix=, slice= or via=");
    }
    claim("collectives");
    for (const std::string& word : words)
      rule_.collectives.set(index_of(collective_called(word).value_or(Collective{})));
  }

  // A rule that lists no collectives is for those that have such an algorithm.
  void find_algorithms(const std::string& name, bool lists_collectives) {
    for (const Algorithm& algorithm : catalogue()) {
      const bool is_named =
          name == algorithm.name || name == text(algorithm.number) || (!name.empty() && name == algorithm.other_name);
      if (is_named && rule_.collectives[index_of(algorithm.collective)])
        rule_.algorithms[index_of(algorithm.collective)] = &algorithm;
    }
    for (std::size_t i = 0; i < collective_traits.size(); ++i) {
      if (!rule_.collectives[i] || rule_.algorithms[i] != nullptr) continue;
      if (lists_collectives) refuse(collective_traits[i].name, " has no such algorithm; use ", choices(i));
      rule_.collectives.reset(i);
    }
    if (rule_.collectives.none()) refuse("no collective has such an algorithm; use ", choices(std::nullopt));
  }

  static std::string choices(std::optional<std::size_t> collective) {
    std::vector<std::string> names;
    for (const Algorithm& algorithm : catalogue()) {
      if (collective && index_of(algorithm.collective) != *collective) continue;
      const std::string name = text("@", algorithm.name, collective ? text(" (", algorithm.number, ")") : "");
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return one_of(std::vector<std::string_view>{names.begin(), names.end()});
  }

  std::string place_;
  TuningText::Fields allowed_;
  std::string field_;                               // the one being read
  std::map<std::string_view, std::string> fields_;  // by kind
  Rule rule_;
};

std::vector<Rule> read_rules(std::string_view typed, std::string_view place, TuningText::Fields allowed) {
  if (typed.size() > TuningText::longest) {
    fail(ErrorCode::bad_setting, place, " has ", typed.size(), " characters; it may have ", TuningText::longest);
  }
  std::vector<Rule> rules;
  for (const std::string& rule : pieces_of(typed, "#\r\n")) {
    if (rule != "none") rules.push_back(RuleReader{text(place, ", rule ", rules.size() + 1), rule, allowed}.rule());
  }
  return rules;
}

}  // namespace

std::vector<Rule> parse_rules(std::string_view typed) {
  return read_rules(trim(typed), "MULLION_TUNE", TuningText::Fields::all);
}

TuningText::Needs TuningText::check(std::string_view words, std::string_view place, Fields fields) {
  const auto is_one_sided = [](const Algorithm* named) { return named != nullptr && named->abilities.is_one_sided; };
  const auto needs_window = [&](const Rule& rule) { return std::ranges::any_of(rule.algorithms, is_one_sided); };
  return std::ranges::any_of(read_rules(trim(words), place, fields), needs_window) ? Needs::window : Needs::nothing;
}

}  // namespace mullion::detail
