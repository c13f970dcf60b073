#pragma once

#include <mullion/detail/region.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "lib/system/arena.hpp"
#include "rma/memory/location.hpp"
#include "rma/memory/node_memory.hpp"
#include "rma/memory/segment.hpp"

namespace mullion::detail {

/// The memory from which a team's symmetric regions are carved: a few segments, each as large as all before it. Every
/// rank places its own part of a region, and tells the others where.
///
/// Some regions have a segment to themselves: the program's own memory, and a large one behind a window, whose pages
/// can go back only with the window.
class Heap final : public NodeMemory {
 public:
  struct Allocation {
    std::uint64_t id = 0;
    std::vector<WholePart> parts;  ///< by rank
  };

  static constexpr std::size_t most_segments = 128;
  static constexpr std::size_t most_sole_segments = 256;

  explicit Heap(TeamContext& context) : context_(context) {}

  /// Collective. Zeroed memory, or the same Error on all ranks. `region` is marked as closed when the memory goes.
  Allocation allocate(Count count, ElementLayout element, Pages pages, RegionBase& region);

  /// Collective. The same for memory of the program's.
  Allocation expose(std::span<std::byte> memory, ElementLayout element, RegionBase& region);

  /// This rank has let go of a region. Its memory is reused after an allocation at which all have.
  void drop(std::uint64_t id) noexcept;

  /// Collective. Takes a region's memory back now.
  void free(std::uint64_t id);

  /// For the team's end: marks every region as closed.
  void close();

  /// The region whose part on this rank has that byte, from the byte on. Empty if there is none. Any thread may ask.
  [[nodiscard]] RegionView view_from(const void* address);

  /// Null if it has been dropped here.
  [[nodiscard]] std::shared_ptr<RegionBase> region(std::uint64_t id);

  [[nodiscard]] const Segment& segment(std::uint32_t index) const { return pools_[index]->segment; }

  [[nodiscard]] std::optional<HeapAddress> locate(std::span<const std::byte> bytes) const override;
  [[nodiscard]] std::byte* mapped(int local_rank, HeapAddress address) const override {
    return segment(address.segment).mapped(local_rank) + address.offset;
  }

 private:
  struct Pool {
    Segment segment;
    Arena arena;
  };

  /// Where one rank's part of a region lies.
  struct Placement {
    HeapAddress address;
    std::size_t bytes = 0;
    std::size_t displacement = 0;  // of its segment
  };

  struct Lease {
    Placement part;
    RegionBase* region = nullptr;  // null once dropped here
    const std::byte* local = nullptr;
    int ranks_dropped = 0;
  };

  [[nodiscard]] std::size_t fixed_size() const { return context_.settings.heap_size.value_or(0); }
  std::optional<Error> lack_of_room(std::size_t bytes);
  void reclaim_dropped();
  Placement carve(std::size_t bytes, std::size_t alignment, Pages pages);
  std::optional<Placement> place(std::size_t bytes, std::size_t alignment);
  void give_back(const Placement& part);
  void grow(std::size_t needed);
  std::unique_ptr<Pool> make_pool(std::size_t bytes);
  Allocation lease(const Placement& mine, std::optional<Segment> sole, RegionBase& region);
  static std::shared_ptr<RegionBase> handle_of(const Lease& lease);
  void end_leases(std::span<const std::uint64_t> ids);

  TeamContext& context_;
  std::vector<std::unique_ptr<Pool>> pools_;  // sized once, so that other threads can read while it fills
  std::atomic<std::uint32_t> pool_count_{0};
  std::map<std::uint64_t, Segment> sole_segments_;  // by region
  std::uint64_t last_id_ = 0;

  std::mutex mutex_;  // for all below, which drop() changes from any thread
  std::unordered_map<std::uint64_t, Lease> leases_;
  std::vector<std::uint64_t> newly_dropped_;
  std::set<std::pair<const std::byte*, std::uint64_t>> by_address_;  // the leases whose parts here are not empty
};

}  // namespace mullion::detail
