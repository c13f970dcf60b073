#include "rma/memory/heap.hpp"

#include <algorithm>
#include <array>

#include "lib/text.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/registry.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t first_segment_bytes = std::size_t{4} << 20U;
constexpr std::size_t smallest_released = std::size_t{1} << 20U;
constexpr std::size_t largest_part = std::size_t{1} << 56U;

std::size_t bytes_of(int rank, Count count, ElementLayout element) {
  if (count.negative()) fail(ErrorCode::out_of_range, "SharedRegion: rank ", rank, " asked for ", count, " elements");
  if (count.value() > largest_part / element.size) {
    fail(ErrorCode::out_of_memory, "SharedRegion: rank ", rank, " asked for ", count, " elements of ", element.size,
         " bytes, more than an address space holds");
  }
  if (element.alignment > page_size()) {
    fail(ErrorCode::unsupported, "SharedRegion: an alignment of ", element.alignment, " bytes is more than a page");
  }
  return count.value() * element.size;
}

// No two regions share a pair of cache lines.
std::size_t footprint(std::size_t bytes) { return round_up(bytes, flag_spacing); }

[[noreturn]] void fail_for_room(int rank, std::size_t bytes) {
  fail(ErrorCode::out_of_memory, "SharedRegion: there is no room for the ", bytes, " bytes that rank ", rank,
       " asked for; a node's parts must fit in its free memory and in /dev/shm");
}

}  // namespace

Heap::Allocation Heap::allocate(Count count, ElementLayout element, RegionBase& region) {
  roster_.monitor.enter({.bytes = element.size, .action = Action::allocation});
  reclaim_dropped();

  std::size_t bytes = 0;
  std::optional<Placement> mine;
  all_or_none(roster_, [&] { bytes = bytes_of(roster_.rank(), count, element); });
  try {
    mine = place(bytes, element.alignment);
    if (!on_all_ranks(roster_, mine.has_value())) grow(mine ? 0 : footprint(bytes));
    if (!mine) mine = place(bytes, element.alignment);
    all_or_none(roster_, [&] {
      if (!mine || !reserve_zeroed(memory_of(*mine))) fail_for_room(roster_.rank(), bytes);
      if (bytes > 0 && segment(mine->address.segment).window()) segment(mine->address.segment).window().sync();
    });
  } catch (const Error&) {
    if (mine) give_back(*mine);
    throw;
  }

  Allocation allocation{++last_id_, gather_all(roster_, mine.value_or(Placement{}))};
  const std::lock_guard lock{mutex_};
  leases_.emplace(allocation.id, Lease{allocation.parts[at(roster_.rank())], &region});
  return allocation;
}

void Heap::drop(std::uint64_t id) noexcept {
  const std::lock_guard lock{mutex_};
  const auto lease = leases_.find(id);
  if (lease == leases_.end()) return;
  lease->second.region = nullptr;
  try {
    newly_dropped_.push_back(id);
  } catch (const std::bad_alloc&) {  // Then the memory goes back with the team.
  }
}

void Heap::free(std::uint64_t id) {
  roster_.monitor.enter({.bytes = id, .action = Action::closing});
  meet(roster_);
  const std::lock_guard lock{mutex_};
  const auto lease = leases_.extract(id);
  lease.mapped().region->open = false;
  give_back(lease.mapped().part);
}

void Heap::close() {
  const std::lock_guard lock{mutex_};
  for (const auto& [id, lease] : leases_) {
    if (lease.region != nullptr) lease.region->open = false;
  }
  leases_.clear();
  for (std::uint32_t i = 0; i < arena_count_; ++i) arenas_[i]->segment.free();
  arena_count_ = 0;
}

std::optional<HeapAddress> Heap::locate(std::span<const std::byte> bytes) const {
  const std::uint32_t count = arena_count_.load(std::memory_order_acquire);  // pairs with the store in grow()
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::span<std::byte> local = segment(i).local();
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(local.data());
    if (offset < local.size() && bytes.size() <= local.size() - offset) return HeapAddress{i, offset};
  }
  return std::nullopt;
}

// Each rank names the regions that it dropped since the last time, a few at once. Id 0 fills the rest.
void Heap::reclaim_dropped() {
  using Batch = std::array<std::uint64_t, 8>;
  for (bool more = true; more;) {
    Batch mine{};
    {
      const std::lock_guard lock{mutex_};
      for (std::size_t i = 0; i < mine.size() && !newly_dropped_.empty(); ++i) {
        mine[i] = newly_dropped_.back();
        newly_dropped_.pop_back();
      }
    }
    const std::vector<Batch> batches = gather_all(roster_, mine);
    more = std::ranges::any_of(batches, [](const Batch& batch) { return batch.back() != 0; });

    const std::lock_guard lock{mutex_};
    for (const Batch& batch : batches) {
      for (const std::uint64_t id : batch) {
        const auto lease = leases_.find(id);
        if (lease == leases_.end() || ++lease->second.ranks_dropped < roster_.size()) continue;
        give_back(lease->second.part);
        leases_.erase(lease);
      }
    }
  }
}

std::optional<Placement> Heap::place(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return Placement{};
  for (std::uint32_t i = 0; i < arena_count_; ++i) {
    if (const auto offset = arenas_[i]->gaps.take(footprint(bytes), alignment)) return Placement{{i, *offset}, bytes};
  }
  return std::nullopt;
}

// Adds a segment if one can be had: a generous one, or else just what is needed.
void Heap::grow(std::size_t needed) {
  if (arena_count_ == most_segments) return;
  registry().reclaim(roster_);
  std::size_t held = 0;
  for (std::uint32_t i = 0; i < arena_count_; ++i) held += segment(i).local().size();

  const bool by_rma = roster_.transport() == Transport::rma;
  const Sharing sharing = by_rma ? Sharing::none : Sharing::node;
  std::optional<Segment> added = Segment::allocate(roster_, std::max({needed, held, first_segment_bytes}), sharing);
  if (!added) added = Segment::allocate(roster_, needed, sharing);
  if (!added) return;

  if ((roster_.shape.nodes() > 1 || (by_rma && roster_.size() > 1)) && !added->expose(roster_)) {
    added->free();
    fail(ErrorCode::unsupported, "SharedRegion: MPI cannot make a window over this team's ranks; ", window_advice());
  }
  arenas_.resize(most_segments);
  const FreeList gaps{added->local().size()};
  arenas_[arena_count_] = std::make_unique<Arena>(Arena{std::move(*added), gaps});
  arena_count_.store(arena_count_ + 1, std::memory_order_release);  // pairs with the load in locate()
}

void Heap::give_back(const Placement& part) {
  if (part.bytes == 0) return;
  Arena& arena = *arenas_[part.address.segment];
  arena.gaps.give_back(part.address.offset, footprint(part.bytes));
  // A network card may have pinned an exposed segment's pages, and would go on using the old ones.
  if (part.bytes >= smallest_released && !arena.segment.window()) release_pages(memory_of(part));
}

std::span<std::byte> Heap::memory_of(const Placement& part) const {
  if (part.bytes == 0) return {};
  return segment(part.address.segment).local().subspan(part.address.offset, part.bytes);
}

}  // namespace mullion::detail
