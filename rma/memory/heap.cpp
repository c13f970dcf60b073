#include "rma/memory/heap.hpp"

#include <algorithm>
#include <array>

#include "lib/kernels/kernels.hpp"
#include "lib/text.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/registry.hpp"
#include "rma/team/team_window.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t first_segment_bytes = std::size_t{4} << 20U;
constexpr std::size_t smallest_sole_part = std::size_t{4} << 20U;

}  // namespace

Heap::Allocation Heap::allocate(Count count, ElementLayout element, Pages pages, RegionBase& region) {
  context_.monitor.enter({.bytes = element.size, .action = Action::allocation});
  reclaim_dropped();
  std::size_t bytes = 0;
  all_or_none(context_, [&] { bytes = bytes_asked("SharedRegion", context_.rank(), count, element); });

  const bool may_be_sole = needs_windows(context_) && fixed_size() == 0 && sole_segments_.size() < most_sole_segments;
  if (!may_be_sole || on_all_ranks(context_, bytes < smallest_sole_part)) {
    return lease(carve(bytes, element.alignment, pages), std::nullopt, region);
  }

  const std::unique_ptr<Pool> pool = make_pool(bytes);
  const bool zeroed = pool && pool->arena.zero(0, bytes, pages);
  if (const std::optional<Error> error = lack_of_room(zeroed ? 0 : bytes)) {
    if (pool) pool->segment.free();
    throw Error{*error};
  }
  return lease({{}, bytes}, std::move(pool->segment), region);
}

Heap::Allocation Heap::expose(std::span<std::byte> memory, ElementLayout element, RegionBase& region) {
  context_.monitor.enter({.bytes = element.size, .action = Action::exposure});
  reclaim_dropped();
  if (sole_segments_.size() == most_sole_segments) {
    fail(ErrorCode::out_of_memory, "expose: a team can have ", most_sole_segments,
         " exposed or large regions at once; close some");
  }
  std::optional<Segment> segment = Segment::around(context_, memory);
  if (!segment) fail_for_window("expose");
  const Placement mine{{}, memory.size(), segment->displacement()};
  return lease(mine, std::move(segment), region);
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
  context_.monitor.enter({.bytes = id, .action = Action::closing});
  meet(context_);
  end_leases(std::span{&id, 1});
}

void Heap::close() {
  const std::lock_guard lock{mutex_};
  for (const auto& [id, lease] : leases_) {
    if (lease.region != nullptr) lease.region->open = false;
  }
  leases_.clear();
  by_address_.clear();
  pool_count_ = 0;
}

// A region whose last handle has gone is still here until its destructor has called drop().
std::shared_ptr<RegionBase> Heap::handle_of(const Lease& lease) {
  return lease.region != nullptr ? lease.region->weak_from_this().lock() : nullptr;
}

// Allocated parts never overlap, so the nearest is the one. Only an exposed one can lie further back, around others.
RegionView Heap::view_from(const void* address) {
  const auto* const byte = static_cast<const std::byte*>(address);
  const std::lock_guard lock{mutex_};
  for (auto entry = by_address_.upper_bound({byte, no_value}); entry != by_address_.begin();) {
    const Lease& lease = leases_.at((--entry)->second);
    const std::optional<std::size_t> offset = offset_in({lease.local, lease.part.bytes}, {byte, 1});
    if (std::shared_ptr<RegionBase> region = offset ? handle_of(lease) : nullptr) return {std::move(region), *offset};
  }
  return {};
}

std::shared_ptr<RegionBase> Heap::region(std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  const auto lease = leases_.find(id);
  return lease != leases_.end() ? handle_of(lease->second) : nullptr;
}

std::optional<HeapAddress> Heap::locate(std::span<const std::byte> bytes) const {
  const std::uint32_t count = pool_count_.load(std::memory_order_acquire);  // pairs with the store in grow()
  for (std::uint32_t i = 0; i < count; ++i) {
    if (const std::optional<std::size_t> offset = offset_in(segment(i).local(), bytes)) return HeapAddress{i, *offset};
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
    const std::vector<Batch> batches = gather_all(context_, mine);
    more = std::ranges::any_of(batches, [](const Batch& batch) { return batch.back() != 0; });

    std::vector<std::uint64_t> ended;
    std::unique_lock lock{mutex_};
    for (const Batch& batch : batches) {
      for (const std::uint64_t id : batch) {
        const auto lease = leases_.find(id);
        if (lease != leases_.end() && ++lease->second.ranks_dropped == context_.size()) ended.push_back(id);
      }
    }
    lock.unlock();
    end_leases(ended);
  }
}

// Collective. One rank's part can crowd out all of its node's, so this names the largest that found no room.
std::optional<Error> Heap::lack_of_room(std::size_t bytes) {
  const std::uint64_t most = ~minimum(context_, ~std::uint64_t{bytes});
  if (most == 0) return std::nullopt;
  const auto rank = static_cast<int>(minimum(context_, bytes == most ? at(context_.rank()) : no_value));
  return error_for_room(
      "SharedRegion", rank, most, fixed_size(),
      "a node's parts must fit in its free memory, in /dev/shm, and within each process's limits (ulimit)");
}

Heap::Placement Heap::carve(std::size_t bytes, std::size_t alignment, Pages pages) {
  std::optional<Placement> mine = place(bytes, alignment);
  try {
    if (!on_all_ranks(context_, mine.has_value())) grow(mine ? 0 : Arena::footprint(bytes));
    if (!mine) mine = place(bytes, alignment);
    const bool zeroed =
        mine && (bytes == 0 || pools_[mine->address.segment]->arena.zero(mine->address.offset, bytes, pages));
    if (const std::optional<Error> error = lack_of_room(zeroed ? 0 : bytes)) throw Error{*error};
  } catch (const Error&) {
    if (mine) give_back(*mine);
    throw;
  }
  return mine.value_or(Placement{});
}

std::optional<Heap::Placement> Heap::place(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return Placement{};
  for (std::uint32_t i = 0; i < pool_count_; ++i) {
    if (const auto offset = pools_[i]->arena.take(bytes, alignment)) return Placement{{i, *offset}, bytes};
  }
  return std::nullopt;
}

void Heap::give_back(const Placement& part) {
  if (part.bytes > 0) pools_[part.address.segment]->arena.give_back(part.address.offset, part.bytes);
}

// Adds a segment if one can be had: a generous one, or else just what is needed.
void Heap::grow(std::size_t needed) {
  if (pool_count_ == (fixed_size() > 0 ? 1 : most_segments)) return;
  std::size_t held = 0;
  for (std::uint32_t i = 0; i < pool_count_; ++i) held += segment(i).local().size();

  std::unique_ptr<Pool> added =
      make_pool(fixed_size() > 0 ? fixed_size() : std::max({needed, held, first_segment_bytes}));
  if (!added && fixed_size() == 0) added = make_pool(needed);
  if (!added) return;
  pools_.resize(most_segments);
  pools_[pool_count_] = std::move(added);
  pool_count_.store(pool_count_ + 1, std::memory_order_release);  // pairs with the load in locate()
}

// Collective. Null on all ranks if there is no room.
std::unique_ptr<Heap::Pool> Heap::make_pool(std::size_t bytes) {
  registry().reclaim(context_);
  std::optional<Segment> segment =
      Segment::allocate(context_, bytes, context_.transport() == Transport::rma ? Sharing::none : Sharing::node);
  if (!segment) return nullptr;
  const Arena arena{segment->local(), needs_windows(context_) ? Pinning::possible : Pinning::none};
  if (needs_windows(context_) && !segment->expose(context_)) {
    segment->free();
    fail_for_window("SharedRegion");
  }
  return std::make_unique<Pool>(Pool{std::move(*segment), arena});
}

// Collective. Tells all ranks where this one's part lies.
Heap::Allocation Heap::lease(const Placement& mine, std::optional<Segment> sole, RegionBase& region) {
  Allocation allocation{++last_id_, std::vector<WholePart>(at(context_.size()))};
  const Segment* const own_segment = sole ? &(sole_segments_[allocation.id] = std::move(*sole)) : nullptr;
  const auto holder_of = [&](const Placement& part) -> const Segment& {
    return own_segment != nullptr ? *own_segment : segment(part.address.segment);
  };
  if (mine.bytes > 0 && holder_of(mine).window()) holder_of(mine).window().sync();

  const std::vector<Placement> placements = gather_all(context_, mine);
  for (int rank = 0; rank < context_.size(); ++rank) {
    const Placement& part = placements[at(rank)];
    if (part.bytes == 0) continue;
    const Segment& holder = holder_of(part);
    std::byte* const base = rank == context_.rank() ? holder.local().data()
                            : context_.shape.same_node(rank, context_.rank())
                                ? holder.mapped(context_.shape.local_rank(rank))
                                : nullptr;
    const Location start{base, holder.window() ? &holder.window() : nullptr, {rank, part.displacement}};
    allocation.parts[at(rank)] = {start + part.address.offset, part.bytes};
  }
  const std::lock_guard lock{mutex_};
  const std::byte* const local = allocation.parts[at(context_.rank())].start.address;
  leases_.emplace(allocation.id, Lease{mine, nullptr, local});
  if (local != nullptr) by_address_.emplace(local, allocation.id);
  leases_[allocation.id].region = &region;  // last, since a region whose making fails drops nothing
  return allocation;
}

// Collective, after a meeting.
void Heap::end_leases(std::span<const std::uint64_t> ids) {
  if (std::ranges::any_of(ids, [&](std::uint64_t id) { return sole_segments_.contains(id); })) meet_again(context_);
  const std::lock_guard lock{mutex_};
  for (const std::uint64_t id : ids) {
    const Lease lease = leases_.extract(id).mapped();
    if (lease.region != nullptr) lease.region->open = false;
    by_address_.erase({lease.local, id});
    auto sole = sole_segments_.extract(id);
    sole ? sole.mapped().free() : give_back(lease.part);
  }
}

}  // namespace mullion::detail
