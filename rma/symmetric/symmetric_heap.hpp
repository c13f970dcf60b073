#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/system/arena.hpp"
#include "rma/memory/segment.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// A heap in which a block has the same offset on every rank. It reserves its addresses once and never moves, so a
/// peer's block is one addition away. Pages cost nothing until they are touched.
///
/// It grows by chunks. If some rank cannot map another's heap, each chunk is an exposed region of the team. MPI cannot
/// access two of those in one call, and so no block spans two.
class SymmetricHeap {
 public:
  /// Collective. It reserves for twice the machine's memory, or for `least_bytes` if those are more.
  SymmetricHeap(const Team& team, std::size_t least_bytes);

  /// Collective, and a barrier. Zeroed bytes, or null on all ranks. `alignment` is a power of two. Each rank gets the
  /// most that any has asked for.
  std::byte* allocate(std::size_t bytes, std::size_t alignment);

  /// Once no rank uses the block any more. All ranks do this in the same order.
  void free(std::byte* block);

  /// Empty unless a block begins there.
  [[nodiscard]] std::optional<std::size_t> size_of(const std::byte* block) const;

  /// Collective, and the last.
  void close();

  /// This rank's heap, as far as it has ever grown, and as far as it can.
  [[nodiscard]] std::span<std::byte> grown() const { return {base_, grown_bytes_.load(std::memory_order_relaxed)}; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// Where each rank's heap begins in this process, or null.
  [[nodiscard]] std::span<std::byte* const> bases() const { return bases_; }

  /// If so, all ranks' atomics must go through MPI.
  [[nodiscard]] bool is_exposed() const { return is_exposed_; }

 private:
  struct Chunk {
    std::size_t bytes;
    Arena arena;
    RegionView region{};
    std::size_t blocks = 0;
  };
  using Chunks = std::map<std::byte*, Chunk>;

  std::byte* reserve(std::size_t least_bytes);
  std::byte* place(std::size_t bytes, std::size_t alignment);
  void grow(std::size_t bytes, std::size_t alignment);
  Chunks::iterator remove(Chunks::iterator chunk);

  Team team_;
  TeamContext& context_;
  std::optional<Segment> shared_;  // the heaps of the node
  Mapping private_;                // in place of that
  std::size_t capacity_ = 0;
  std::size_t most_alignment_ = 0;
  std::byte* base_ = nullptr;
  std::vector<std::byte*> bases_;
  bool is_exposed_ = false;

  std::atomic<std::size_t> grown_bytes_{0};
  FreeList addresses_{0};
  Chunks chunks_;
  std::map<const std::byte*, std::size_t> blocks_;
};

}  // namespace mullion::detail
