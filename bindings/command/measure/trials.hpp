#pragma once

#include <mullion/team.hpp>

#include <optional>
#include <span>
#include <string_view>

namespace mullion::command {

/// A short use of one part of Mullion, for `mullion info`.
struct Trial {
  std::string_view name;
  bool (*gives_right_values)(const Team&);
};

std::span<const Trial> trials();

/// Collective, with the same answer on all ranks. It runs on a team of its own, which it may break.
std::optional<Error> failure_of(const Trial& trial, const Team& world);

}  // namespace mullion::command
