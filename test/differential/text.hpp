#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace differential {

inline void append(std::string& to, std::string_view words) { to += words; }

template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
void append(std::string& to, Number number) {
  std::array<char, 64> digits{};
  to.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

template <class Number>
void append(std::string& to, const std::vector<Number>& numbers) {
  to += '{';
  for (const Number& number : numbers) to += (&number == numbers.data() ? "" : ",") + std::to_string(number);
  to += '}';
}

// Joins strings, numbers and vectors of numbers.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  (append(result, parts), ...);
  return result;
}

}  // namespace differential
