#pragma once

#include <span>
#include <string>
#include <string_view>

#include "coll/select/selector.hpp"

// The command's two pictures, as SVG.
namespace mullion::command {

/// More would be no picture.
inline constexpr int most_ranks_drawn = 64;

/// All ranks' steps for blocks of one slice, each as early as it can run, and the messages between them.
std::string draw_schedule(const detail::Selection& selection, const detail::Shape& shape, std::string_view title);

/// One cell of `mullion bench`, in seconds.
struct Timing {
  Collective collective;
  std::size_t bytes;
  double mullion;
  double mpi;

  [[nodiscard]] double speed_up() const { return mpi / mullion; }
};

/// A row for each collective, and a column for each size.
std::string draw_speed_ups(std::span<const Timing> timings, std::string_view title, std::string_view subtitle);

}  // namespace mullion::command
