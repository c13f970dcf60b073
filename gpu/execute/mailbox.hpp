#pragma once

#include <mullion/detail/fifo.hpp>

#include <vector>

namespace mullion::detail {

inline constexpr unsigned usual_simple_slot_bytes = 64U << 10U;

/// The memory in one GPU that one peer writes: the controls of all their FIFOs, and then the slots.
struct Mailbox {
  FifoTable table;

  [[nodiscard]] std::size_t fifos() const { return std::size_t{fifo_lanes} * table.blocks; }
  [[nodiscard]] std::size_t bytes() const { return fifos() * (sizeof(FifoControl) + table.bytes_of_all_slots()); }

  /// A rank's entries of the table for that peer.
  [[nodiscard]] std::vector<Fifo> join(std::byte* own, std::byte* theirs) const {
    std::vector<Fifo> joined;
    for (std::size_t i = 0; i < fifos(); ++i) {
      const std::size_t slots = fifos() * sizeof(FifoControl) + i * table.bytes_of_all_slots();
      joined.push_back({reinterpret_cast<FifoControl*>(own) + i, reinterpret_cast<FifoControl*>(theirs) + i,
                        own + slots, theirs + slots});
    }
    return joined;
  }
};

}  // namespace mullion::detail
