#include "rma/symmetric/symmetric_heap.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <bit>

#include "rma/team/agreement.hpp"
#include "rma/team/team_window.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t smallest_chunk = std::size_t{8} << 20U;
constexpr std::size_t smallest_reservation = 2 * smallest_chunk;

// What a node's heaps may take of a process's addresses.
std::size_t addresses_to_spare() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return std::min<std::size_t>(limit.rlim_cur, std::size_t{1} << 46U) / 2;
}

}  // namespace

// A block can be aligned on all ranks only as far as their bases are. So each skips the start of its reservation.
SymmetricHeap::SymmetricHeap(const Team& team, std::size_t least_bytes)
    : team_(team), context_(TeamAccess::state_of(team).context), bases_(at(context_.size())) {
  std::byte* const start = reserve(least_bytes);
  most_alignment_ = capacity_ / 8;
  capacity_ -= most_alignment_;
  const std::vector<std::size_t> skipped =
      gather_all(context_, -reinterpret_cast<std::uintptr_t>(start) % most_alignment_);
  base_ = start + skipped[at(context_.rank())];
  for (const int rank : context_.shape.node_ranks(context_.rank())) {
    std::byte* const theirs = shared_ ? shared_->mapped(context_.shape.local_rank(rank)) : nullptr;
    bases_[at(rank)] = rank == context_.rank() ? base_ : theirs != nullptr ? theirs + skipped[at(rank)] : nullptr;
  }
  is_exposed_ = needs_windows(context_) || (!shared_ && context_.size() > 1);
  addresses_ = FreeList{capacity_};
}

// Sets the capacity to the same power of two on all ranks. A core dump would fill every page of a shared mapping.
std::byte* SymmetricHeap::reserve(std::size_t least_bytes) {
  const std::size_t neighbours = context_.shape.node_ranks(context_.rank()).size();
  const std::size_t memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_size();
  const std::size_t wish = ~minimum(context_, ~std::bit_ceil(2 * std::max(memory, least_bytes)));
  const std::size_t most = minimum(context_, std::min(wish, std::bit_floor(addresses_to_spare() / neighbours)));
  for (capacity_ = most; context_.transport() != Transport::rma && capacity_ >= smallest_reservation; capacity_ /= 2) {
    shared_ = Segment::on_demand(context_, capacity_);
    if (!shared_) continue;
    std::byte* const own = shared_->local().data();
    madvise(own - at(context_.shape.local_rank(context_.rank())) * capacity_, neighbours * capacity_, MADV_DONTDUMP);
    return own;
  }
  for (capacity_ = most; capacity_ >= smallest_reservation; capacity_ /= 2) {
    private_ = Mapping{capacity_};
    if (on_all_ranks(context_, private_.data() != nullptr)) return private_.data();
  }
  fail(ErrorCode::out_of_memory, "there are no addresses for the symmetric heap; raise `ulimit -v`");
}

std::byte* SymmetricHeap::allocate(std::size_t bytes, std::size_t alignment) {
  context_.monitor.enter({.bytes = 1, .action = Action::allocation});
  std::array<std::uint64_t, 2> largest{~bytes, ~alignment};
  minimum(context_, largest);
  bytes = ~largest[0];
  alignment = ~largest[1];
  if (bytes > capacity_ || alignment > most_alignment_) return nullptr;
  std::byte* block = place(bytes, alignment);
  if (block == nullptr) {
    if (!on_all_ranks(context_, bytes <= free_memory())) return nullptr;
    grow(bytes, alignment);
    block = place(bytes, alignment);
  }
  if (block == nullptr) return nullptr;
  auto& [start, chunk] = *std::prev(chunks_.upper_bound(block));
  blocks_.emplace(block, bytes);
  ++chunk.blocks;
  if (on_all_ranks(context_, chunk.arena.zero(static_cast<std::size_t>(block - start), bytes, Pages::untouched)))
    return block;
  free(block);
  return nullptr;
}

std::byte* SymmetricHeap::place(std::size_t bytes, std::size_t alignment) {
  for (auto& [start, chunk] : chunks_) {
    if (static_cast<std::size_t>(start - base_) % alignment != 0) continue;
    if (const std::optional<std::size_t> offset = chunk.arena.take(bytes, alignment)) return start + *offset;
  }
  return nullptr;
}

// A network card may pin a whole chunk, so a new one adds only a quarter. Those that are empty go first.
void SymmetricHeap::grow(std::size_t bytes, std::size_t alignment) {
  std::size_t held = 0;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end();) {
    if (chunk->second.blocks == 0) {
      chunk = remove(chunk);
    } else {
      held += chunk++->second.bytes;
    }
  }
  for (const std::size_t wish : {std::max(bytes, held / 4), bytes}) {
    const std::size_t size = round_up(wish, smallest_chunk);
    const std::optional<std::size_t> offset = addresses_.take(size, alignment);
    if (!offset) continue;
    const std::span memory{base_ + *offset, size};
    madvise(memory.data(), size, MADV_DODUMP);
    Chunk chunk{size, Arena{memory, is_exposed_ ? Pinning::possible : Pinning::none}};
    if (is_exposed_) chunk.region = expose_bytes(team_, memory, layout_of<std::byte>);
    chunks_.emplace(memory.data(), std::move(chunk));
    grown_bytes_ = std::max(grown_bytes_.load(), *offset + size);
    return;
  }
}

SymmetricHeap::Chunks::iterator SymmetricHeap::remove(Chunks::iterator chunk) {
  const auto& [start, removed] = *chunk;
  close_region(removed.region);
  release_pages({start, removed.bytes});
  addresses_.give_back(static_cast<std::size_t>(start - base_), removed.bytes);
  return chunks_.erase(chunk);
}

std::optional<std::size_t> SymmetricHeap::size_of(const std::byte* block) const {
  const auto found = blocks_.find(block);
  return found != blocks_.end() ? std::optional{found->second} : std::nullopt;
}

void SymmetricHeap::free(std::byte* block) {
  const std::size_t bytes = blocks_.at(block);
  auto& [start, chunk] = *std::prev(chunks_.upper_bound(block));
  chunk.arena.give_back(static_cast<std::size_t>(block - start), bytes);
  --chunk.blocks;
  blocks_.erase(block);
}

void SymmetricHeap::close() {
  while (!chunks_.empty()) remove(chunks_.begin());
}

}  // namespace mullion::detail
