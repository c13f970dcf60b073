#pragma once

#include <string>
#include <string_view>

#include "bindings/command/terminal.hpp"
#include "lib/text.hpp"

namespace mullion::command {

/// A picture on white, in pixels from its top left corner.
class Svg {
 public:
  struct Point {
    double x;
    double y;
  };

  enum class Anchor : std::uint8_t { start, middle, end };

  struct Font {
    int size = 12;
    Anchor anchor = Anchor::start;
    std::string_view colour = "#222";
  };

  explicit Svg(Point size) : size_(size) { box({0, 0}, size, "#fff"); }

  void box(Point corner, Point size, std::string_view colour) {
    body_ +=
        detail::text("<rect", place("x", "y", corner), place("width", "height", size), " fill=\"", colour, "\"/>\n");
  }

  void line(Point from, Point to, std::string_view colour, double width = 1) {
    body_ += detail::text("<line", place("x1", "y1", from), place("x2", "y2", to), " stroke=\"", colour,
                          "\" stroke-width=\"", fixed(width, 1), "\"/>\n");
  }

  void dot(Point centre, double radius, std::string_view colour) {
    body_ +=
        detail::text("<circle", place("cx", "cy", centre), " r=\"", fixed(radius, 1), "\" fill=\"", colour, "\"/>\n");
  }

  /// `words` stay text, whatever they hold.
  void label(Point baseline, std::string_view words, Font font) {
    const char* const anchor = font.anchor == Anchor::start    ? "start"
                               : font.anchor == Anchor::middle ? "middle"
                                                               : "end";
    body_ += detail::text("<text", place("x", "y", baseline), " font-size=\"", font.size, "\" text-anchor=\"", anchor,
                          "\" fill=\"", font.colour, "\">");
    for (const char letter : words) {
      const bool is_plain = letter >= ' ' && letter <= '~';
      body_ += letter == '<'   ? "&lt;"
               : letter == '>' ? "&gt;"
               : letter == '&' ? "&amp;"
                               : std::string(1, is_plain ? letter : '?');
    }
    body_ += "</text>\n";
  }

  [[nodiscard]] std::string text() const {
    return detail::text("<svg xmlns=\"http://www.w3.org/2000/svg\"", place("width", "height", size_), " viewBox=\"0 0 ",
                        fixed(size_.x, 1), " ", fixed(size_.y, 1), "\" font-family=\"sans-serif\">\n", body_,
                        "</svg>\n");
  }

 private:
  static std::string place(std::string_view x, std::string_view y, Point point) {
    return detail::text(" ", x, "=\"", fixed(point.x, 1), "\" ", y, "=\"", fixed(point.y, 1), "\"");
  }

  Point size_;
  std::string body_;
};

}  // namespace mullion::command
