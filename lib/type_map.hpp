#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace mullion::detail {

/// In integers, since a type map's offsets may be addresses themselves, which count from null.
inline std::byte* displaced(const void* address, std::ptrdiff_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) + static_cast<std::uintptr_t>(bytes));
}

/// Which bytes of memory hold an element's data, and in which order. An element is one run of bytes, or a list of
/// blocks that each repeat another type map. So a map grows with its description, and not with the number of its runs.
/// Copies of a map are cheap.
///
/// A buffer's elements lie extent() apart. Their data, one after another, is the buffer's packed form, and a position
/// is an offset into that.
class TypeMap {
 public:
  class Builder;

  /// `count` elements from `origin` on.
  struct Elements {
    const TypeMap* map;
    const void* origin;
    std::size_t count;

    /// From their lowest byte to their highest.
    [[nodiscard]] std::span<std::byte> reach() const;
  };

  TypeMap() = default;

  /// One run, with the next element right behind it.
  explicit TypeMap(std::size_t bytes) : size_(bytes), extent_(static_cast<std::ptrdiff_t>(bytes)), high_(extent_) {}

  /// The bytes of data in an element.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::ptrdiff_t extent() const { return extent_; }

  /// Whether a buffer is its own packed form.
  [[nodiscard]] bool is_dense() const { return is_solid() && offset_ == 0; }

  /// Runs of one length, at equal distances.
  struct Row {
    std::ptrdiff_t offset;
    std::size_t bytes;
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;
  };

  /// So many elements as one row, if they plainly are one.
  [[nodiscard]] std::optional<Row> as_row(std::size_t count) const;

  /// At least so many bytes begin a buffer without a gap.
  [[nodiscard]] std::size_t first_run() const;

  [[nodiscard]] TypeMap with_extent(std::ptrdiff_t extent) const;

  /// The same elements, but they keep their places in the packed form, which therefore has the same gaps. An element
  /// must lie within its extent, and only whole ones can be packed.
  [[nodiscard]] TypeMap keeping_gaps() const;

  /// An element that consists of `count` of these, from `offset` on.
  [[nodiscard]] TypeMap repeated(std::size_t count, std::ptrdiff_t offset, std::ptrdiff_t extent) const;

  // These copy part of the packed form of the buffer at `origin`, from `position` on. They touch none of its gaps.
  void pack(const void* origin, std::size_t position, std::span<std::byte> to) const;
  void unpack(void* origin, std::size_t position, std::span<const std::byte> from) const;

  /// Consecutive bytes of a buffer.
  struct Run {
    std::ptrdiff_t offset;  ///< from the origin
    std::size_t place;      ///< within the part of the packed form that was asked for
    std::size_t bytes;
  };

  /// For memory that the host cannot touch.
  void for_each_run(std::size_t position, std::size_t bytes, const std::function<void(Run)>& visit) const;

  /// False only if the two share no byte. Two long and irregular lists that interleave would take longer to compare
  /// than `a` takes to copy, and so count as overlapping.
  static bool may_overlap(Elements a, Elements b);

  friend bool operator==(const TypeMap&, const TypeMap&) = default;

 private:
  struct Block {
    std::ptrdiff_t offset;
    std::size_t end;  // the position at which the next block begins
  };
  struct List {
    std::vector<Block> blocks;
    std::vector<TypeMap> maps;  // one for each block, or one for all

    [[nodiscard]] const TypeMap& map_of(std::size_t block) const { return maps[maps.size() > 1 ? block : 0]; }
    [[nodiscard]] std::size_t start_of(std::size_t block) const { return block > 0 ? blocks[block - 1].end : 0; }
  };

  [[nodiscard]] bool is_solid() const { return !list_ && extent_ == static_cast<std::ptrdiff_t>(size_); }

  template <class Visit>
  void walk(std::ptrdiff_t origin, std::size_t position, std::size_t bytes, Visit& visit) const;
  template <class Visit>
  void for_each_row(std::size_t position, std::size_t bytes, Visit visit) const;
  static bool meet(Elements a, Elements b, std::ptrdiff_t& steps_left);

  std::shared_ptr<const List> list_;  // null if an element is one run
  std::size_t size_ = 0;
  std::ptrdiff_t extent_ = 0;
  std::ptrdiff_t offset_ = 0;  // of the run, or of the list's origin
  std::ptrdiff_t low_ = 0;     // an element's data lies from here up to the next
  std::ptrdiff_t high_ = 0;
  bool keeps_gaps_ = false;
};

/// Makes an element from blocks, in the order of their data.
class TypeMap::Builder {
 public:
  explicit Builder(std::size_t most_blocks) { list_.blocks.reserve(most_blocks); }

  /// A block of `count` elements of `map`, whose origin is at `offset`.
  void add(std::ptrdiff_t offset, std::size_t count, const TypeMap& map);

  TypeMap finish(std::ptrdiff_t extent) &&;

 private:
  List list_;
  TypeMap whole_;
};

}  // namespace mullion::detail
