#pragma once

#include <string>
#include <string_view>

namespace mullion::command {

/// Stands for the standard output.
inline constexpr std::string_view standard_output = "-";

/// An Error if write_output() would fail now. It leaves nothing behind.
void check_output(const std::string& path);

/// Replaces a file whole, or else leaves it as it was and throws.
void write_output(const std::string& path, std::string_view contents);

inline void print(std::string_view words) { write_output(std::string{standard_output}, words); }

}  // namespace mullion::command
