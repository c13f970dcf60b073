#pragma once

#include <mullion/count.hpp>
#include <mullion/dtype.hpp>
#include <mullion/team.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

// The type-erased core behind region.hpp and remote.hpp.
namespace mullion::detail {

/// What inlined code sees of a region's state.
struct RegionBase {
  std::atomic<bool> open{true};
};

struct ElementLayout {
  std::size_t size;
  std::size_t alignment;
};

template <class T>
inline constexpr ElementLayout layout_of{sizeof(T), alignof(T)};

/// The same bytes of every part of a region, as far as each part has them.
struct RegionView {
  static constexpr std::size_t to_the_end = std::numeric_limits<std::size_t>::max();

  std::shared_ptr<RegionBase> region;
  std::size_t begin = 0;
  std::size_t end = to_the_end;

  friend bool operator==(const RegionView&, const RegionView&) = default;
};

/// One rank's part of a view.
struct Part {
  std::shared_ptr<RegionBase> region;
  std::byte* address = nullptr;  ///< Null unless loads and stores reach it.
  std::size_t count = 0;
  std::size_t element_size = 1;
  std::size_t begin = 0;  ///< bytes into the rank's whole part
  int rank = 0;

  /// Whether loads and stores may touch these elements right now.
  [[nodiscard]] bool reaches(Count offset, std::size_t length) const {
    return address != nullptr && offset.value() < count && length <= count - offset.value() &&
           region->open.load(std::memory_order_relaxed);
  }
};

RegionView allocate_region(const Team& team, Count count, ElementLayout element);
void close_region(const RegionView& view);
std::uint64_t id_of(const RegionView& view);
std::string describe(const RegionView& view, DType type, std::size_t element_size);
std::span<std::byte> local_bytes(const RegionView& view);
Part part_of(const RegionView& view, int rank, std::size_t element_size);
RegionView narrow(const RegionView& view, Count offset, Count count, std::size_t element_size);
void check_layout(const RegionView& view, ElementLayout element);

void check_range(std::string_view what, const Part& part, Count offset, Count count);
void put_bytes(const Part& part, Count offset, std::span<const std::byte> values);
void get_bytes(const Part& part, Count offset, std::span<std::byte> values);

}  // namespace mullion::detail
