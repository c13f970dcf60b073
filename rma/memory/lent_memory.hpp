#pragma once

#include <vector>

#include "rma/memory/node_memory.hpp"
#include "rma/memory/one_sided_heap.hpp"

namespace mullion::detail {

/// One team's one-sided heap, as memory that some of its ranks read in place in their own calls.
class LentMemory final : public NodeMemory {
 public:
  /// `ranks` are what that team calls the ranks that mapped() is given.
  LentMemory(OneSidedHeap& heap, std::vector<int> ranks) : heap_(heap), ranks_(std::move(ranks)) {}

  [[nodiscard]] std::optional<HeapAddress> locate(std::span<const std::byte> bytes) const override {
    const std::optional<std::uint64_t> word = heap_.word_for(bytes);
    return word ? std::optional{HeapAddress{0, *word}} : std::nullopt;
  }

  /// An Error if it cannot be mapped.
  [[nodiscard]] std::byte* mapped(int rank, HeapAddress address) const override {
    return heap_.address_of(ranks_[at(rank)], address.offset);
  }

 private:
  OneSidedHeap& heap_;
  std::vector<int> ranks_;
};

}  // namespace mullion::detail
