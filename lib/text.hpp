#pragma once

#include <mullion/error.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace mullion::detail {

/// Joins strings, numbers and whatever has a to_string().
template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::string result;
  [[maybe_unused]] const auto append = [&]<class T>(const T& piece) {
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      result += std::string_view{piece};
    } else if constexpr (std::is_arithmetic_v<T>) {
      result += std::to_string(piece);
    } else {
      result += to_string(piece);
    }
  };
  (append(pieces), ...);
  return result;
}

/// Throws an Error. Out of line and by value, so that a check costs its caller one branch.
template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, Pieces... pieces) {
  throw Error{code, text(pieces...)};
}

/// What std::bad_alloc becomes.
Error lack_of_memory(int rank) noexcept;

/// Text as a person may have typed or saved it: without a byte order mark, or blanks and quotes around it.
std::string_view trim(std::string_view typed);

/// The same, in lower case.
std::string tidy(std::string_view typed);

/// The non-empty runs between any of the `separators`.
std::vector<std::string_view> split(std::string_view whole, std::string_view separators);

/// A user's text in quotes, shortened, with control characters spelt out.
std::string quoted(std::string_view typed);

/// "0x7ffc1a2b3c40"
std::string address_text(const void* address);

/// "a, b or c"
std::string one_of(std::span<const std::string_view> choices);

/// How many insertions, deletions and replacements turn one string into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace mullion::detail
