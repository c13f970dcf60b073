#include "lib/settings/values.hpp"

#include <charconv>
#include <cmath>

#include "lib/limits.hpp"
#include "lib/system/topology.hpp"

namespace mullion::detail {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  std::chrono::nanoseconds length;
};

// The first six are printed; the others are only read.
constexpr std::array<Unit, 11> units{{{"h", 1h},
                                      {"min", 1min},
                                      {"s", 1s},
                                      {"ms", 1ms},
                                      {"us", 1us},
                                      {"ns", 1ns},
                                      {"m", 1min},
                                      {"minutes", 1min},
                                      {"sec", 1s},
                                      {"seconds", 1s},
                                      {"hours", 1h}}};

constexpr std::string_view size_prefixes = "kmgt";

}  // namespace

std::optional<bool> Flag::parse(std::string_view word) {
  if (word == "1" || word == "on" || word == "yes" || word == "true") return true;
  if (word == "0" || word == "off" || word == "no" || word == "false") return false;
  return std::nullopt;
}

std::optional<int> WholeNumber::parse(std::string_view word) {
  int value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc{} || end != word.end() || value < 0) return std::nullopt;
  return value;
}

std::optional<std::string> FileName::parse(std::string_view name) {
  if (name.size() > 1024 || name.find('\0') != std::string_view::npos) return std::nullopt;
  return std::string{tidy(name) == "none" || Flag::parse(tidy(name)) == false ? "" : name};
}

// hwloc would take long to build a huge machine, so the numbers are multiplied first.
std::optional<std::string> SyntheticMachine::parse(std::string_view words) {
  if (words == "none" || Flag::parse(words) == false) return "";
  if (words.size() > 1024) return std::nullopt;
  double cores = 1;
  for (const std::string_view level : split(words, " ")) {
    if (!level.starts_with('[')) cores *= WholeNumber::parse(level.substr(level.find(':') + 1)).value_or(0);
  }
  const std::string description{words};
  const bool is_good = cores >= 1 && cores <= 8 * sizeof(CpuMask) && Topology{description}.cores() > 0;
  return is_good ? std::optional{description} : std::nullopt;
}

std::optional<std::chrono::nanoseconds> Duration::parse(std::string_view word) {
  if (word == "none" || Flag::parse(word) == false) return 0ns;
  double number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  const auto* unit = std::ranges::find(units, tidy({end, word.end()}), &Unit::name);
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  const double nanoseconds = number * static_cast<double>(unit->length.count());
  if (!(nanoseconds >= 0)) return std::nullopt;
  if (nanoseconds >= 0x1p62) return 0ns;  // over a century is as good as none
  return std::chrono::nanoseconds{nanoseconds > 0 ? std::max(std::llround(nanoseconds), 1LL) : 0};
}

std::string duration_text(std::chrono::nanoseconds duration) {
  if (duration == 0ns) return "none";
  const auto* unit = std::ranges::find_if(units, [&](const Unit& u) { return duration % u.length == 0ns; });
  return text(duration / unit->length, unit->name);
}

std::optional<std::size_t> parse_bytes(std::string_view word) {
  double number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  const std::string unit = tidy({end, word.end()});
  const std::size_t letter = unit.empty() ? std::string_view::npos : size_prefixes.find(unit.front());
  const bool has_prefix = letter != std::string_view::npos;
  const std::string rest = unit.substr(has_prefix ? 1 : 0);
  if (error != std::errc{} || !(rest.empty() || rest == "b" || (has_prefix && rest == "ib"))) return std::nullopt;
  const double bytes = std::ceil(std::ldexp(number, has_prefix ? 10 * static_cast<int>(letter + 1) : 0));
  if (!(number >= 0 && bytes <= static_cast<double>(largest_size))) return std::nullopt;
  return static_cast<std::size_t>(bytes);
}

std::optional<std::size_t> HeapSize::parse(std::string_view word) {
  return word == "auto" || word == "none" ? 0 : parse_bytes(word);
}

std::string bytes_text(std::size_t bytes) {
  std::size_t power = 0;
  for (; bytes > 0 && bytes % 1024 == 0 && power < size_prefixes.size(); ++power) bytes /= 1024;
  return text(bytes, power == 0 ? "" : size_prefixes.substr(power - 1, 1));
}

std::string HeapSize::print(std::size_t value) { return value == 0 ? "auto" : bytes_text(value); }

namespace {

// Without "mpi_".
std::string setting_name_of(CollectiveFunction function) {
  const std::string name = tidy(to_string(function));
  return name.substr(name.find('_') + 1);
}

// A blocking function's name covers its other forms.
bool covers(std::string_view word, CollectiveFunction function) {
  const CollectiveTraits& traits = traits_of(function.collective);
  if (traits.mpi_name.empty()) return false;
  if (word == "nonblocking") return function.form == MpiForm::nonblocking;
  if (word == "persistent") return function.form == MpiForm::persistent;
  if (word == "neighbor") return traits.is_neighborhood;
  if (word == setting_name_of(function) || word == tidy(traits.mpi_name)) return true;
  const auto is_mpis = [&](const CollectiveTraits& other) { return word == tidy(other.mpi_name); };
  return word == traits.name && std::ranges::none_of(collective_traits, is_mpis);
}

}  // namespace

std::optional<FunctionSet> FunctionList::parse(std::string_view words) {
  FunctionSet set;
  if (words == "none") return set;
  for (std::string_view word : split(words, ",; \t\r\n")) {
    if (word.starts_with("mpi_") || word.starts_with("mpix_")) word.remove_prefix(word.find('_') + 1);
    FunctionSet named;
    for (std::size_t i = 0; i < function_count; ++i) named[i] = covers(word, function_at(i));
    named[messages_in_set] = word == "messages";
    named[windows_in_set] = word == "windows";
    if (named.none()) return std::nullopt;
    set |= named;
  }
  return set;
}
std::string FunctionList::print(const FunctionSet& value) {
  std::string list = value[messages_in_set] ? "messages" : "";
  if (value[windows_in_set]) list += list.empty() ? "windows" : ", windows";
  for (std::size_t i = 0; i < function_count; ++i) {
    const CollectiveFunction function = function_at(i);
    const bool is_covered = function.form != MpiForm::blocking && value[index_of(function.collective)];
    const std::string name = setting_name_of(function);
    if (value[i] && !is_covered && !name.empty()) list += text(list.empty() ? "" : ", ", name);
  }
  return list.empty() ? "none" : list;
}
std::string FunctionList::accepts() {
  return text("none, or a list from nonblocking, persistent, neighbor, ", print(FunctionSet{}.set()));
}

}  // namespace mullion::detail
