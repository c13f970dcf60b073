#include <algorithm>
#include <cmath>
#include <map>

#include "bindings/command/draw/pictures.hpp"
#include "bindings/command/draw/svg.hpp"

namespace mullion::command {
namespace {

// From white at 1, to blue at 8 and to orange at a half.
std::string shade_for(double speed_up) {
  const double depth = std::min(speed_up >= 1 ? std::log2(speed_up) / 3 : -std::log2(speed_up), 1.0);
  const std::array full = speed_up >= 1 ? std::array{60, 150, 215} : std::array{235, 130, 50};
  const auto mixed = [&](int level) { return std::lround(246 + (level - 246) * depth); };
  return detail::text("rgb(", mixed(full[0]), ",", mixed(full[1]), ",", mixed(full[2]), ")");
}

}  // namespace

std::string draw_speed_ups(std::span<const Timing> timings, std::string_view title, std::string_view subtitle) {
  constexpr double left = 124;
  constexpr double top = 84;
  constexpr Svg::Point cell{66, 28};
  std::map<Collective, double> rows;
  std::map<std::size_t, double> columns;
  for (const Timing& timing : timings) rows[timing.collective] = columns[timing.bytes] = 0;
  for (double y = top; auto& row : rows) row.second = std::exchange(y, y + cell.y);
  for (double x = left; auto& column : columns) column.second = std::exchange(x, x + cell.x);

  Svg svg{{std::max(left + cell.x * static_cast<double>(columns.size()) + 16, 734.0),
           top + cell.y * static_cast<double>(rows.size()) + 16}};
  svg.label({16, 28}, title, {16});
  svg.label({16, 48}, subtitle, {12, Svg::Anchor::start, "#666"});
  for (const auto& [collective, y] : rows)
    svg.label({left - 10, y + 18}, to_string(collective), {12, Svg::Anchor::end});
  for (const auto& [bytes, x] : columns)
    svg.label({x + cell.x / 2, top - 8}, size_text(bytes), {12, Svg::Anchor::middle});
  for (const Timing& timing : timings) {
    const Svg::Point corner{columns[timing.bytes], rows[timing.collective]};
    svg.box({corner.x + 1, corner.y + 1}, {cell.x - 2, cell.y - 2}, shade_for(timing.speed_up()));
    svg.label({corner.x + cell.x / 2, corner.y + 18}, fixed(timing.speed_up(), 1), {12, Svg::Anchor::middle});
  }
  return svg.text();
}

}  // namespace mullion::command
