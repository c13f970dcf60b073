#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace mullion::detail {

/// A place in one rank's part of the heap.
struct HeapAddress {
  std::uint32_t segment = 0;
  std::size_t offset = 0;
};

/// The memory of a team's regions, as the ranks of one node see each other's.
class NodeMemory {
 public:
  /// Where the node's other ranks can read these bytes of this rank's, if they can.
  [[nodiscard]] virtual std::optional<HeapAddress> locate(std::span<const std::byte> bytes) const = 0;

  /// Where this process sees such a place of any of them.
  [[nodiscard]] virtual std::byte* mapped(int local_rank, HeapAddress address) const = 0;

 protected:
  ~NodeMemory() = default;
};

}  // namespace mullion::detail
