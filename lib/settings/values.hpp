#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "lib/settings/settings.hpp"
#include "lib/text.hpp"

// The kinds of value that a setting can have. Each parses tidy() text, prints what it would parse, and says what it
// accepts.
namespace mullion::detail {

struct Flag {
  static std::optional<bool> parse(std::string_view word);
  static std::string print(bool value) { return value ? "1" : "0"; }
  static std::string accepts() { return "1, on, yes or true; 0, off, no or false"; }
};

/// An enumerator, by the name at its position in `Names`.
template <class Enum, const auto& Names>
struct Choice {
  static std::optional<Enum> parse(std::string_view word) {
    if (const std::optional<bool> flag = Flag::parse(word)) word = *flag ? "on" : "off";
    const auto* found = std::find(Names.begin(), Names.end(), word);
    return found == Names.end() ? std::nullopt : std::optional{static_cast<Enum>(found - Names.begin())};
  }
  static std::string print(Enum value) {
    const auto index = static_cast<std::size_t>(value);
    return index < Names.size() ? text(Names[index]) : text(index);
  }
  static std::string accepts() { return one_of(Names); }
};

struct WholeNumber {
  static std::optional<int> parse(std::string_view word);
  static std::string print(int value) { return text(value); }
  static std::string accepts() { return "a whole number from 0 to 2147483647"; }
};

template <int Least, int Most>
struct NumberBetween : WholeNumber {
  static std::optional<int> parse(std::string_view word) {
    const std::optional<int> value = WholeNumber::parse(word);
    return value >= Least && value <= Most ? value : std::nullopt;
  }
  static std::string accepts() { return text("a whole number from ", Least, " to ", Most); }
};

/// It keeps its case. Empty for none.
struct FileName {
  static std::optional<std::string> parse(std::string_view name);
  static std::string print(const std::string& value) { return value.empty() ? "none" : value; }
  static std::string accepts() { return "none, or a path of up to 1024 bytes"; }
};

/// A machine in hwloc's synthetic notation. Empty for none.
struct SyntheticMachine {
  static std::optional<std::string> parse(std::string_view words);
  static std::string print(const std::string& value) { return FileName::print(value); }
  static std::string accepts() {
    return "none, or if Mullion has hwloc a machine of up to 2048 cores in its notation, without attributes and ending "
           "in pu, as in pack:2 l3:8 pu:8";
  }
};

struct Duration {
  static std::optional<std::chrono::nanoseconds> parse(std::string_view word);
  static std::string print(std::chrono::nanoseconds value) { return duration_text(value); }
  static std::string accepts() { return "none, or a number and a unit (ns, us, ms, s, min or h), as in 5s or 500ms"; }
};

/// A number with or without a binary unit, as in "4k" or "1.5 MiB". At most 2^56.
std::optional<std::size_t> parse_bytes(std::string_view word);

/// What that would parse, in the largest unit that divides it.
std::string bytes_text(std::size_t bytes);

/// Bytes, where 0 means that a heap grows.
struct HeapSize {
  static std::optional<std::size_t> parse(std::string_view word);
  static std::string print(std::size_t value);
  static std::string accepts() {
    return "auto, or a number and a binary unit (k, m, g or t), as in 512m, up to 65536t";
  }
};

/// The rules of MULLION_TUNE. This layer keeps them as text; the layer that follows them defines check().
struct TuningText {
  static constexpr std::size_t longest = std::size_t{64} << 10U;
  enum class Fields : std::uint8_t { all, calls_only };  ///< Under the latter a rule names only collectives and sizes.
  enum class Needs : std::uint8_t { nothing, window };   ///< What a team must set up to follow the rules.

  /// A mistake is an Error that starts with `place`.
  static Needs check(std::string_view words, std::string_view place = "MULLION_TUNE", Fields fields = Fields::all);
  static std::optional<std::string> parse(std::string_view words) {
    check(words);
    return std::string{words};
  }
  static std::string print(const std::string& value) { return value.empty() ? "none" : value; }
  static std::string accepts() { return "none, or [rules](algorithms.md#choosing), as in allreduce:0-4k:@knomial"; }
};

struct FunctionList {
  static std::optional<FunctionSet> parse(std::string_view words);
  static std::string print(const FunctionSet& value);
  static std::string accepts();
};

}  // namespace mullion::detail
