#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace mullion::detail {

/// Stands for a rank where it could be any.
inline constexpr int any_rank = -1;

/// The streams of messages that a team keeps apart. Messages with one sender, team and tag arrive in order.
enum class Tag : std::uint8_t {
  bootstrap,  ///< agreements before the rings are known. These always go by MPI.
  agreement,
  closing,
  status,
  message,  ///< the program's send and receive
  counts,
  audit,
  address,  ///< of the one-sided algorithms, like the next
  copy,
  slot_head,  ///< one tag for each lane, like the next
  slot_body = slot_head + 2,
  first_free = slot_body + 2,  ///< for the layers above
  end = 32
};

constexpr Tag operator+(Tag first, std::size_t steps) { return Tag(static_cast<std::size_t>(first) + steps); }

/// The front of everything that the transport sends.
struct PacketHeader {
  enum class Kind : std::uint8_t {
    eager,            ///< A message, with its first bytes.
    fragment,         ///< More bytes of the message in the last `eager` or `data` packet.
    request_to_send,  ///< A message whose bytes follow once a receive has matched it,
    clear_to_send,    ///< which the receiver says by this.
    data,             ///< Its first bytes.
    detached,         ///< A message whose bytes are one of MPI's.
    new_ring          ///< The later packets are in the large ring whose number is the label.
  };

  std::uint64_t context_id = 0;  ///< its team's or its communicator's
  std::uint64_t label = 0;       ///< for the client's use
  std::uint32_t bytes = 0;       ///< of the whole message
  std::uint16_t serial = 0;      ///< ties a message's later packets to its first
  Tag tag{};
  Kind kind = Kind::eager;
};

struct Packet {
  PacketHeader header;
  std::span<const std::byte> payload;
};

/// A record as the bytes of a message.
template <class Record>
std::span<const std::byte> bytes_in(const Record& record) {
  return std::as_bytes(std::span{&record, 1});
}
template <class Record>
std::span<std::byte> writable_bytes_in(Record& record) {
  return std::as_writable_bytes(std::span{&record, 1});
}

}  // namespace mullion::detail
