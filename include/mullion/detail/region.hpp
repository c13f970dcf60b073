#pragma once

#include <mullion/count.hpp>
#include <mullion/team.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

// The type-erased core behind region.hpp and remote.hpp.
namespace mullion::detail {

/// What inlined code sees of a region's state.
struct RegionBase {
  std::atomic<bool> open{true};
};

/// One rank's part of a region.
struct Part {
  std::shared_ptr<RegionBase> region;
  std::byte* address = nullptr;  ///< Null unless loads and stores reach it.
  std::size_t count = 0;
  int rank = 0;

  /// Whether loads and stores may touch these elements right now.
  [[nodiscard]] bool reaches(Count offset, std::size_t length) const {
    return address != nullptr && offset.value() < count && length <= count - offset.value() &&
           region->open.load(std::memory_order_relaxed);
  }
};

struct ElementLayout {
  std::size_t size;
  std::size_t alignment;
};

std::shared_ptr<RegionBase> allocate_region(const Team& team, Count count, ElementLayout element);
void close_region(RegionBase* region);
std::span<std::byte> local_bytes(const RegionBase* region);
Part part_of(const std::shared_ptr<RegionBase>& region, int rank);

void put_bytes(const Part& part, Count offset, std::span<const std::byte> values);
void get_bytes(const Part& part, Count offset, std::span<std::byte> values);

}  // namespace mullion::detail
