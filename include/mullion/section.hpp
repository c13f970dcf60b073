#pragma once

#include <mullion/buffer.hpp>
#include <mullion/detail/integers.hpp>
#include <mullion/detail/region.hpp>

#include <array>
#include <initializer_list>
#include <memory>
#include <span>

namespace mullion {

/// Regularly spaced elements of an array, such as a column or a face. They are taken in order, last dimension fastest.
class Section {
 public:
  /// The most that a section may have.
  static constexpr std::size_t most_dimensions = 4;

  /// `count` steps of `stride` elements.
  struct Dimension {
    Count count = 1;
    Count stride = 0;
  };

  /// From element `offset` on. An Error if a number is negative or too large, or if the steps of one dimension reach
  /// into another's.
  Section(Count offset, std::span<const Dimension> dimensions);
  Section(Count offset, std::initializer_list<Dimension> dimensions) : Section(offset, std::span{dimensions}) {}

  /// The box of `counts` elements from `start` on, in a row-major array with these `extents`.
  [[nodiscard]] static Section box(std::initializer_list<Count> extents, std::initializer_list<Count> start,
                                   std::initializer_list<Count> counts);

  /// The same from arrays, vectors or spans of any integers.
  template <detail::IntegersOrBraces Extents = detail::Braces, detail::IntegersOrBraces Start = detail::Braces,
            detail::IntegersOrBraces Counts = detail::Braces>
  [[nodiscard]] static Section box(const Extents& extents, const Start& start, const Counts& counts) {
    return box_of(detail::Integers{extents}, detail::Integers{start}, detail::Integers{counts});
  }

  /// The first element.
  [[nodiscard]] std::size_t offset() const { return offset_; }

  /// How many elements it has.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// How many elements lie from its first to its last, both included.
  [[nodiscard]] std::size_t reach() const { return reach_; }

  /// Its dimensions, slowest first. Those with a count of 1 are moved to the front, where they pad the array.
  [[nodiscard]] const std::array<Dimension, most_dimensions>& dimensions() const { return dimensions_; }

 private:
  static Section box_of(const detail::Integers& extents, const detail::Integers& start, const detail::Integers& counts);

  std::size_t offset_;
  std::size_t size_ = 1;
  std::size_t reach_ = 1;
  std::array<Dimension, most_dimensions> dimensions_{};
};

/// A section of a local buffer, as the source of a put or the destination of a get. Made by section_of().
template <class T>
struct BufferSection {
  std::span<T> buffer;
  Section section;
  std::shared_ptr<detail::RegionBase> region;  ///< for the library's use: the buffer's, if that is known
};

/// Those elements of `buffer`, which is borrowed.
template <InputBuffer B>
requires detail::Borrowable<B> &&(!std::is_void_v<detail::ElementOf<B>>)
    [[nodiscard]] auto section_of(B&& buffer, const Section& section) {
  using T = typename detail::Elements<B>::element_type;
  return BufferSection<T>{detail::elements_of(buffer), section, detail::handle_to(detail::region_behind(buffer))};
}

}  // namespace mullion
