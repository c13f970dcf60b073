#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace differential {

inline void append(std::string& to, std::string_view words) { to += words; }

template <class Number>
requires std::is_arithmetic_v<Number>
void append(std::string& to, Number number) { to += std::to_string(number); }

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
