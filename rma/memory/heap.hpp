#pragma once

#include <mullion/detail/region.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lib/system/free_list.hpp"
#include "rma/memory/segment.hpp"

namespace mullion::detail {

/// A place in one rank's part of the heap.
struct HeapAddress {
  std::uint32_t segment = 0;
  std::size_t offset = 0;
};

/// Where one rank's part of a region lies.
struct Placement {
  HeapAddress address;
  std::size_t bytes = 0;
};

/// The memory from which a team's symmetric regions are carved: a few segments, each as large as all before it. Every
/// rank places its own part of a region, and tells the others where.
class Heap {
 public:
  struct Allocation {
    std::uint64_t id = 0;
    std::vector<Placement> parts;  ///< by rank
  };

  static constexpr std::size_t most_segments = 128;

  explicit Heap(Roster& roster) : roster_(roster) {}

  /// Collective. Zeroed memory, or the same Error on all ranks. `region` is marked as closed when the memory goes.
  Allocation allocate(Count count, ElementLayout element, RegionBase& region);

  /// This rank has let go of a region. Its memory is reused after an allocation at which all have.
  void drop(std::uint64_t id) noexcept;

  /// Collective. Takes a region's memory back now.
  void free(std::uint64_t id);

  /// Collective, and all ranks must have arrived.
  void close();

  [[nodiscard]] const Segment& segment(std::uint32_t index) const { return arenas_[index]->segment; }

  /// A part of this rank's.
  [[nodiscard]] std::span<std::byte> memory_of(const Placement& part) const;

  /// Where the node's other ranks can read these bytes of this rank's, if they can.
  [[nodiscard]] std::optional<HeapAddress> locate(std::span<const std::byte> bytes) const;

 private:
  struct Arena {
    Segment segment;
    FreeList gaps;
  };

  struct Lease {
    Placement part;
    RegionBase* region = nullptr;  // null once dropped here
    int ranks_dropped = 0;
  };

  void reclaim_dropped();
  std::optional<Placement> place(std::size_t bytes, std::size_t alignment);
  void grow(std::size_t needed);
  void give_back(const Placement& part);

  Roster& roster_;
  std::vector<std::unique_ptr<Arena>> arenas_;  // sized once, so that other threads can read while it fills
  std::atomic<std::uint32_t> arena_count_{0};
  std::uint64_t last_id_ = 0;

  std::mutex mutex_;  // for the two below, which drop() changes from any thread
  std::unordered_map<std::uint64_t, Lease> leases_;
  std::vector<std::uint64_t> newly_dropped_;
};

}  // namespace mullion::detail
