#include "rma/memory/one_sided_heap.hpp"

#include <algorithm>
#include <atomic>

#include "lib/system/cpu.hpp"
#include "rma/remote/update.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/team_window.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t first_chunk_bytes = std::size_t{4} << 20U;
constexpr std::size_t orphans_per_allocation = 2;

// A word has the descriptor of a chunk's file above an offset.
constexpr unsigned offset_bits = 44;

// A tally is a serial number above a count of holders.
constexpr unsigned holder_bits = 24;
constexpr std::uint64_t most_holders = (std::uint64_t{1} << holder_bits) - 1;

std::size_t table_bytes(const Chunk& chunk) {
  return round_up(chunk.bytes / flag_spacing * sizeof(std::uint64_t), page_size());
}
std::size_t whole_bytes(const Chunk& chunk) { return table_bytes(chunk) + chunk.bytes; }
std::size_t tally_offset(const HeapRange& range) { return range.offset / flag_spacing * sizeof(std::uint64_t); }

std::atomic_ref<std::uint64_t> tally_in(const Mapping& own, const HeapRange& range) {
  return std::atomic_ref{*reinterpret_cast<std::uint64_t*>(own.data() + tally_offset(range))};
}

}  // namespace

void OneSidedHeap::open() {
  needs_window_ = !open_within_nodes() || (context_.size() > 1 && needs_windows(context_));
  if (needs_window_) window_ = make_dynamic_window(context_);
}

bool OneSidedHeap::open_within_nodes() {
  if (context_.size() == 1) return true;
  if (!context_.can_map_neighbours) {
    context_.can_map_neighbours = context_.transport() != Transport::rma && neighbours_can_map();
  }
  return maps_ = context_.can_map_neighbours == true;
}

// Collective. Containers and security modules can hide a process's files, so each rank tries the next on its node.
bool OneSidedHeap::neighbours_can_map() {
  const File own = File::in_memory(0);
  const std::vector<File::Address> addresses = gather_all(context_, own.address());
  const std::span<const int> node = context_.shape.node_ranks(context_.rank());
  const int next = node[at(context_.shape.local_rank(context_.rank()) + 1) % node.size()];
  return on_all_ranks(context_, static_cast<bool>(File::at(addresses[at(next)])));
}

void OneSidedHeap::close() {
  const std::lock_guard lock{mutex_};
  for (RegionBase* region : regions_) region->open = false;
  regions_.clear();
}

HeapRange OneSidedHeap::allocate(Count count, ElementLayout element, Pages pages, RegionBase& region) {
  if (context_.monitor.is_broken()) context_.monitor.check();
  if (needs_window_ && !window_) fail_for_window("OneSidedRegion");
  const std::size_t bytes = bytes_asked("OneSidedRegion", context_.rank(), count, element);

  const std::lock_guard lock{mutex_};
  sweep(orphans_per_allocation);
  std::optional<HeapRange> range = place(bytes, element.alignment);
  if (!range) {
    const std::size_t orphans = orphans_.size();
    sweep(orphans);
    range = place(bytes, element.alignment);
    // A sweep that frees little would soon be needed again.
    if (!range || 4 * orphans_.size() > 3 * orphans) grow(round_up(Arena::footprint(bytes), page_size()));
    if (!range) range = place(bytes, element.alignment);
  }
  if (!range || !chunks_[range->chunk.index].arena.zero(range->offset, bytes, pages)) {
    if (range) chunks_[range->chunk.index].arena.give_back(range->offset, bytes);
    throw error_for_room("OneSidedRegion", context_.rank(), bytes, fixed_size(),
                         "it must fit in the node's free memory, and within the process's limits (ulimit)");
  }

  range->serial = ++last_serial_;
  tally_in(chunks_[range->chunk.index].mapping, *range).store(range->serial << holder_bits | 1U);
  if (window_) window_.sync();
  regions_.insert(&region);
  return *range;
}

void OneSidedHeap::hold(const HeapRange& range, RegionBase& region) {
  if (count_holder(range, +1) == 0) {
    fail(ErrorCode::invalid_argument, "Remote on rank ", context_.rank(), ": the key is stale: rank ", range.chunk.rank,
         " has dropped its region, and no Remote held it");
  }
  const std::lock_guard lock{mutex_};
  regions_.insert(&region);
}

void OneSidedHeap::release(const HeapRange& range, Holder holder, RegionBase& region) noexcept {
  try {
    {
      const std::lock_guard lock{mutex_};
      if (regions_.erase(&region) == 0) return;  // the team has ended
    }
    if (window_ && context_.monitor.is_broken()) return;  // the owner may not answer
    const bool was_last = count_holder(range, -1) == 1;
    if (holder == Holder::visitor) return;
    const std::lock_guard lock{mutex_};
    was_last ? chunks_[range.chunk.index].arena.give_back(range.offset, range.bytes) : orphans_.push_back(range);
  } catch (...) {  // Then the memory goes back with the team.
  }
}

WholePart OneSidedHeap::whole_part_of(const HeapRange& range) {
  return {start_of(range.chunk) + (table_bytes(range.chunk) + range.offset), range.bytes};
}

std::optional<HeapRange> OneSidedHeap::place(std::size_t bytes, std::size_t alignment) {
  for (OwnChunk& own : chunks_) {
    if (const auto offset = own.arena.take(bytes, alignment)) return HeapRange{own.chunk, *offset, bytes};
  }
  return std::nullopt;
}

// Adds a chunk if one can be had: a generous one, or else just what is needed.
void OneSidedHeap::grow(std::size_t needed) {
  if (fixed_size() > 0) {
    if (chunks_.empty()) add_chunk(round_up(fixed_size(), page_size()));
    return;
  }
  if (chunks_.size() == Window::most_attachments || needed > free_memory()) return;
  std::size_t held = 0;
  for (const OwnChunk& own : chunks_) held += own.chunk.bytes;
  if (!add_chunk(std::max({needed, held, first_chunk_bytes}))) add_chunk(needed);
}

bool OneSidedHeap::add_chunk(std::size_t bytes) {
  chunks_.reserve(Window::most_attachments);  // so that nothing fails once the memory is attached
  Chunk chunk{.bytes = bytes, .rank = context_.rank(), .index = static_cast<std::uint32_t>(chunks_.size())};
  File file = maps_ ? File::in_memory(whole_bytes(chunk)) : File{};
  Mapping mapping = maps_ ? Mapping{file, whole_bytes(chunk)} : Mapping{whole_bytes(chunk)};
  if (mapping.data() == nullptr) return false;
  Arena arena{{mapping.data() + table_bytes(chunk), bytes}, window_ ? Pinning::possible : Pinning::none};
  if (window_ && !window_.attach({mapping.data(), whole_bytes(chunk)})) return false;

  chunk.address = reinterpret_cast<std::uintptr_t>(mapping.data());
  chunk.process = getpid();
  chunk.descriptor = file.descriptor();
  chunks_.push_back({chunk, std::move(file), std::move(mapping), std::move(arena)});
  return true;
}

// Looks at so many orphans in turn. A tally without holders stays so, since nobody may add one.
void OneSidedHeap::sweep(std::size_t most) {
  for (std::size_t left = std::min(most, orphans_.size()); left > 0; --left) {
    const HeapRange range = orphans_.front();
    OwnChunk& own = chunks_[range.chunk.index];
    if ((tally_in(own.mapping, range).load() & most_holders) == 0) {
      own.arena.give_back(range.offset, range.bytes);
    } else {
      orphans_.push_back(range);
    }
    orphans_.pop_front();
  }
}

// With the mutex held. Null if it cannot be mapped.
std::byte* OneSidedHeap::map_chunk(int rank, int process, int descriptor) {
  Mapping& mapping = neighbours_chunks_[{rank, descriptor}];
  if (mapping.data() != nullptr) return mapping.data();
  const File file = File::in_memory_of(process, descriptor);
  return (mapping = {file, file.size()}).data();
}

std::optional<std::uint64_t> OneSidedHeap::word_for(std::span<const std::byte> bytes) {
  const std::lock_guard lock{mutex_};
  for (const OwnChunk& own : chunks_) {
    const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(bytes.data()) - own.chunk.address;
    const auto descriptor = static_cast<std::uint64_t>(own.chunk.descriptor);
    const bool has_word = descriptor >> (64 - offset_bits) == 0 && whole_bytes(own.chunk) >> offset_bits == 0;
    if (has_word && offset < whole_bytes(own.chunk) && bytes.size() <= whole_bytes(own.chunk) - offset)
      return descriptor << offset_bits | offset;
  }
  return std::nullopt;
}

std::byte* OneSidedHeap::address_of(int rank, std::uint64_t word) {
  const auto descriptor = static_cast<int>(word >> offset_bits);
  const std::uint64_t offset = word % (std::uint64_t{1} << offset_bits);
  const std::lock_guard lock{mutex_};
  for (const OwnChunk& own : chunks_) {
    if (rank == context_.rank() && own.chunk.descriptor == descriptor) return own.mapping.data() + offset;
  }
  std::byte* const start = map_chunk(rank, context_.monitor.directory().process_of(rank), descriptor);
  if (start != nullptr) return start + offset;
  fail(ErrorCode::out_of_memory, "rank ", context_.rank(), " cannot map memory of rank ", rank,
       "; check its limits on open files and address space");
}

Location OneSidedHeap::start_of(const Chunk& chunk) {
  Location start{nullptr, window_ ? &window_ : nullptr, {chunk.rank, chunk.address}};
  const std::lock_guard lock{mutex_};
  if (chunk.rank == context_.rank()) {
    start.address = chunks_[chunk.index].mapping.data();
  } else if (can_map(chunk.rank)) {
    start.address = map_chunk(chunk.rank, chunk.process, chunk.descriptor);
  }
  if (start.address == nullptr && !window_) {
    fail(ErrorCode::out_of_memory, "Remote: rank ", context_.rank(), " cannot map ", whole_bytes(chunk),
         " bytes of rank ", chunk.rank, "; check its limits on open files and address space");
  }
  return start;
}

// Returns how many held the range before. If none did, nothing changes. Only compare_exchange touches a tally that has
// holders, since MPI does not promise that different operations are atomic with each other.
std::uint64_t OneSidedHeap::count_holder(const HeapRange& range, int change) {
  const Location tally = start_of(range.chunk) + tally_offset(range);
  const std::uint64_t serial = range.serial << holder_bits;
  const bool is_visitor_leaving = change < 0 && range.chunk.rank != context_.rank();
  for (std::uint64_t holders = is_visitor_leaving ? 2 : 1;;) {  // the likeliest count first
    if (change > 0 && holders == most_holders) {
      fail(ErrorCode::out_of_memory, "Remote: a region of rank ", range.chunk.rank, " is open ", most_holders,
           " times");
    }
    const std::uint64_t changed = change > 0 ? holders + 1 : holders - 1;
    const auto [swapped, seen] = compare_exchange_word(rma_queues_, tally, serial | holders, serial | changed);
    if (swapped) return holders;
    holders = seen & most_holders;
    if (seen - holders != serial || holders == 0) return 0;
  }
}

}  // namespace mullion::detail
