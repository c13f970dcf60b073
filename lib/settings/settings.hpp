#pragma once

#include <mullion/settings.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/device/runtime.hpp"
#include "lib/mpi_function.hpp"
#include "lib/settings/tuning_file.hpp"
#include "lib/shape.hpp"

namespace mullion::detail {

enum class DropInMode : std::uint8_t { on, always, off };

/// Every setting: a team's, and those that only the environment gives.
struct AllSettings : Settings {
  std::optional<std::string> topology{};
  std::optional<Switch> gpu_single_pass{};
  std::optional<DropInMode> pmpi{};
  std::optional<FunctionSet> pmpi_skip{};
  std::optional<bool> pmpi_alloc_mem{};
  std::optional<bool> report{};
  std::optional<std::string> report_json{};

  /// What `tune_file` names, once a team has read it. Its subteams do not read it again.
  std::shared_ptr<const TuningFile> tuning{};

  /// Whether the user would rather learn of a mistake than save time.
  [[nodiscard]] bool is_watchful() const { return check == true || timeout > std::chrono::nanoseconds{}; }

  /// Null if there is none for such a team.
  [[nodiscard]] const TuningFile::Section* section_for(const Shape& shape) const {
    return tuning ? tuning->section_for(shape.size(), shape.nodes()) : nullptr;
  }
};

/// The process's environment as "NAME=value" entries.
std::vector<std::string_view> environment();

/// `given`, with what it leaves empty read from `variables`. A bad value in either is an Error that lists the choices.
AllSettings read_settings(const Settings& given, std::span<const std::string_view> variables);

/// The value of each setting that has one, in the order of their table.
std::vector<std::optional<std::string>> settings_as_text(const AllSettings& settings);

/// One rank's value for one setting.
struct SettingValue {
  int rank = 0;
  std::string value;
};

/// Fills what `rank` has left empty from the others' `opinions`, in the order of the table, or else with the defaults.
/// A value of its own that differs from theirs is an Error.
void complete_settings(AllSettings& settings, int rank, std::span<const std::optional<SettingValue>> own_values);

/// A warning for each variable whose name is nearly a setting's.
std::vector<std::string> near_misses(std::span<const std::string_view> variables);

/// The Markdown table in docs/settings.md.
std::string settings_manual();

/// "5s", "250ms"
std::string duration_text(std::chrono::nanoseconds duration);

}  // namespace mullion::detail
