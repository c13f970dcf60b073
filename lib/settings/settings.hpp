#pragma once

#include <mullion/settings.hpp>

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/collective.hpp"

namespace mullion::detail {

enum class DropInMode : std::uint8_t { on, always, off };
using CollectiveSet = std::bitset<collective_traits.size()>;

/// Every setting: a team's, and those that only the environment gives.
struct AllSettings : Settings {
  std::optional<DropInMode> pmpi{};
  std::optional<CollectiveSet> pmpi_skip{};
  std::optional<bool> report{};
};

/// The process's environment as "NAME=value" entries.
std::vector<std::string_view> environment();

/// `given`, with what it leaves empty read from `variables`. A bad value in either is an Error that lists the choices.
AllSettings read_settings(const Settings& given, std::span<const std::string_view> variables);

/// Fills what is still empty with the defaults, and returns all values in a form that adopt_settings() reads.
std::string complete_settings(AllSettings& settings);

/// Fills what is empty from rank 0's complete_settings(). A value that differs from rank 0's is an Error.
void adopt_settings(AllSettings& settings, int rank, std::string_view from_rank_zero);

/// A warning for each variable whose name is nearly a setting's.
std::vector<std::string> near_misses(std::span<const std::string_view> variables);

/// The Markdown table in docs/settings.md.
std::string settings_manual();

/// "5s", "250ms"
std::string duration_text(std::chrono::nanoseconds duration);

}  // namespace mullion::detail
