#pragma once

#include <mullion/detail/combine.hpp>
#include <mullion/settings.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

// The memory through which two GPUs pass messages, as both kernels and the host see it. A FIFO joins one block of
// threads to the block of the same number on another rank. All that a rank polls lies in its own memory.
namespace mullion::detail {

/// The first two are a schedule's lanes. The last is for the program's own kernels.
enum class FifoLane : std::uint8_t { first, second, mail, program };
inline constexpr unsigned fifo_lanes = 4;

/// How many messages may be unread. Each protocol has slots of its own, so that no stale data can pass for a flag.
inline constexpr unsigned fifo_slots = 4;
inline constexpr std::size_t ll_slot_bytes = std::size_t{8} << 10U;
inline constexpr std::size_t ll128_slot_bytes = std::size_t{32} << 10U;

/// What precedes a message. It is the simple protocol's flag.
struct FifoHeader {
  std::uint64_t ticket : 8;     ///< the low bits of the message's number, which counts from 1
  std::uint64_t partial : 1;    ///< its Form
  std::uint64_t doubled : 1;    ///< whether that takes twice the bytes of the elements
  std::uint64_t continues : 1;  ///< whether another slice of the same block follows
  std::uint64_t bytes : 21;     ///< of the elements
  std::uint64_t stamp : 32;     ///< a hash of what both ends must agree on
};

constexpr bool is_header_of(FifoHeader header, std::uint64_t ticket) { return header.ticket == (ticket & 0xffU); }

/// Only the peer writes it.
struct alignas(128) FifoControl {
  std::array<std::uint64_t, fifo_slots> headers;
  std::uint64_t credit;                   ///< how many of this rank's messages it has consumed
  std::array<std::uint64_t, 2> meetings;  ///< its word at the last two meetings. It is never further ahead than one.
};

/// One end. All null if the peer is out of reach.
struct Fifo {
  FifoControl* own = nullptr;
  FifoControl* theirs = nullptr;
  std::byte* own_slots = nullptr;
  std::byte* their_slots = nullptr;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  Form form = Form::element;  ///< of the message that is being received
  bool is_relayed = false;    ///< whether the host plays the peer's part. Then it has only the simple slots.
  std::uint8_t meetings = 0;  ///< how many the two blocks have had, as they do around a single pass
};
static_assert(sizeof(Fifo) == 56, "released programs' kernels index the table");

/// All of one rank's FIFOs in one team.
struct FifoTable {
  Fifo* fifos = nullptr;
  unsigned blocks = 0;
  unsigned simple_slot_bytes = 0;

  [[nodiscard]] constexpr Fifo* at(int peer, FifoLane lane, unsigned block) const {
    return fifos + (static_cast<std::size_t>(peer) * fifo_lanes + static_cast<unsigned>(lane)) * blocks + block;
  }

  /// The most data in one message. LL128's is that with the shortest lines, of 64 bytes.
  [[nodiscard]] constexpr std::size_t capacity(GpuProtocol protocol) const {
    return protocol == GpuProtocol::ll      ? ll_slot_bytes / 2
           : protocol == GpuProtocol::ll128 ? ll128_slot_bytes / 8 * 7
                                            : simple_slot_bytes;
  }

  /// Where a message lies among one FIFO's slots. The simple ones come first.
  [[nodiscard]] constexpr std::size_t offset_of(GpuProtocol protocol, std::uint64_t ticket) const {
    const std::size_t slot = ticket % fifo_slots;
    if (protocol == GpuProtocol::simple) return slot * simple_slot_bytes;
    if (protocol == GpuProtocol::ll) return std::size_t{fifo_slots} * simple_slot_bytes + slot * ll_slot_bytes;
    return fifo_slots * (simple_slot_bytes + ll_slot_bytes) + slot * ll128_slot_bytes;
  }

  [[nodiscard]] constexpr std::size_t bytes_of_all_slots() const {
    return fifo_slots * (simple_slot_bytes + ll_slot_bytes + ll128_slot_bytes);
  }
};

}  // namespace mullion::detail
