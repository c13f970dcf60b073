#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "lib/system/arena.hpp"
#include "rma/memory/key.hpp"
#include "rma/memory/location.hpp"
#include "rma/remote/rma_queues.hpp"

namespace mullion::detail {

/// Who holds a range: the rank that allocated it, or one that opened its key.
enum class Holder : std::uint8_t { owner, visitor };

/// The memory from which a rank carves its one-sided regions, and its ways into other ranks'. It is a few chunks, each
/// as large as all before it, which stay until the team ends. The node's other ranks map a chunk on first use, if the
/// team found that they can; otherwise it is reached through one dynamic window.
///
/// A chunk starts with a table that has a tally for each place where a region can start: that region's serial number,
/// and how many hold it. The table never holds data, so a stale key finds only a tally that is not its own.
class OneSidedHeap {
 public:
  OneSidedHeap(TeamContext& context, RmaQueues& rma_queues) : context_(context), rma_queues_(rma_queues) {}

  /// Collective. If MPI refuses a window that is needed, allocate() says so.
  void open();

  /// Collective, in place of that. It makes no MPI object, and keys can be opened only within a node. False if not even
  /// there.
  [[nodiscard]] bool open_within_nodes();

  /// For the team's end: marks every region as closed.
  void close();

  /// Whether this rank and `peer` can map each other's memory files.
  [[nodiscard]] bool can_map(int peer) const { return maps_ && context_.shape.same_node(peer, context_.rank()); }

  /// Zeroed memory, held once. `region` is marked as closed if the team ends before release().
  HeapRange allocate(Count count, ElementLayout element, Pages pages, RegionBase& region);

  /// Holds any rank's range once more, likewise. An Error if nobody held it any more.
  void hold(const HeapRange& range, RegionBase& region);

  /// Lets go. The owner reuses the memory in an allocation after the last holder has.
  void release(const HeapRange& range, Holder holder, RegionBase& region) noexcept;

  /// An Error if the range's chunk cannot be reached.
  WholePart whole_part_of(const HeapRange& range);

  /// Names bytes of this rank's chunks by one word, for a reader on its node that has no key. Bytes further on have
  /// higher words.
  [[nodiscard]] std::optional<std::uint64_t> word_for(std::span<const std::byte> bytes);

  /// Where this process sees such bytes of `rank`. An Error if it cannot map them.
  [[nodiscard]] std::byte* address_of(int rank, std::uint64_t word);

 private:
  struct OwnChunk {
    Chunk chunk;
    File file;
    Mapping mapping;
    Arena arena;
  };

  [[nodiscard]] std::size_t fixed_size() const { return context_.settings.heap_size.value_or(0); }
  [[nodiscard]] bool neighbours_can_map();
  std::optional<HeapRange> place(std::size_t bytes, std::size_t alignment);
  void grow(std::size_t needed);
  bool add_chunk(std::size_t bytes);
  void sweep(std::size_t most);
  std::byte* map_chunk(int rank, int process, int descriptor);
  Location start_of(const Chunk& chunk);
  std::uint64_t count_holder(const HeapRange& range, int change);

  TeamContext& context_;
  RmaQueues& rma_queues_;
  bool maps_ = false;
  bool needs_window_ = false;
  Window window_;

  std::mutex mutex_;  // for all below
  std::vector<OwnChunk> chunks_;
  std::map<std::pair<int, int>, Mapping> neighbours_chunks_;  // by rank and descriptor
  std::deque<HeapRange> orphans_;                             // of this rank's, held only by remotes
  std::unordered_set<RegionBase*> regions_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace mullion::detail
