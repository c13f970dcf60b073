#include "lib/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <utility>

#include "lib/immortal.hpp"

namespace mullion::detail {

namespace {

struct SpareError : Error {
  SpareError() : Error(ErrorCode::out_of_memory, "a rank ran out of ordinary memory inside Mullion") {}
};
const Immortal<SpareError> spare_error;  // a copy of it takes no memory

}  // namespace

Error lack_of_memory(int rank) noexcept {
  try {
    return {ErrorCode::out_of_memory, text("rank ", rank, " ran out of ordinary memory inside Mullion")};
  } catch (const std::bad_alloc&) {
    return spare_error.value;
  }
}

std::string_view trim(std::string_view typed) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const auto without_blanks = [](std::string_view words) {
    constexpr std::string_view blanks = " \t\r\n";
    words.remove_prefix(std::min(words.find_first_not_of(blanks), words.size()));
    return words.substr(0, words.find_last_not_of(blanks) + 1);
  };
  typed = without_blanks(typed.substr(typed.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  const bool is_quoted = typed.size() >= 2 && typed.front() == typed.back() && (typed[0] == '"' || typed[0] == '\'');
  return is_quoted ? without_blanks(typed.substr(1, typed.size() - 2)) : typed;
}

std::string tidy(std::string_view typed) {
  std::string result{trim(typed)};
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');  // whatever the locale
  }
  return result;
}

std::vector<std::string_view> split(std::string_view whole, std::string_view separators) {
  std::vector<std::string_view> runs;
  std::size_t begin = whole.find_first_not_of(separators);
  while (begin != std::string_view::npos) {
    const std::size_t end = whole.find_first_of(separators, begin);
    runs.push_back(whole.substr(begin, end - begin));
    begin = whole.find_first_not_of(separators, end);
  }
  return runs;
}

std::string quoted(std::string_view typed) {
  constexpr std::size_t longest = 120;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : typed.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      result += {'\\', 'x', digits[code / 16], digits[code % 16]};
    } else {
      result += letter;
    }
  }
  return result + (typed.size() > longest ? "...\"" : "\"");
}

std::string address_text(const void* address) {
  std::array<char, 24> digits{};
  std::snprintf(digits.data(), digits.size(), "%p", address);
  return digits.data();
}

std::string one_of(std::span<const std::string_view> choices) {
  std::string result;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (i > 0) result += i + 1 < choices.size() ? ", " : " or ";
    result += choices[i];
  }
  return result;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace mullion::detail
