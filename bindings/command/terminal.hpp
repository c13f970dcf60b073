#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// How the command speaks.
namespace mullion::command {

enum class Tone : std::uint8_t { heading, good, bad };

/// In colour if the standard output is a terminal, and NO_COLOR is not set.
std::string in_tone(Tone tone, std::string_view words);

/// "1.25"
std::string fixed(double number, int decimals);

/// "850 ns", "12.3 us"
std::string time_text(double seconds);

/// "512 B", "32 KiB"
std::string size_text(std::size_t bytes);

/// "1 rank", "4 ranks"
std::string counted(std::size_t count, std::string_view noun);

/// The first line of some other program's text, without control characters.
std::string first_line(std::string_view words);

/// Rows in aligned columns. `sides` has an l or an r for each.
std::string plain_table(const std::vector<std::vector<std::string>>& rows, std::string_view sides);

/// The same, with the first row as a heading.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::string_view sides);

/// Tells stderr how far long work has come: in one line on a terminal, and elsewhere in a line for each stage.
class Progress {
 public:
  Progress(bool speaks, std::size_t steps) : speaks_(speaks), steps_(steps) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void begin_step(std::string_view stage, std::string_view step);

 private:
  bool speaks_;
  std::size_t steps_;
  std::size_t begun_ = 0;
  std::string stage_;
};

}  // namespace mullion::command
