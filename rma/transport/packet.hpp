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
  message,  ///< the C++ API's send and receive
  loan,     ///< the answer to one that offers its GPU buffer
  program,  ///< MPI's, in the drop-in. These go only by a ring.
  pacing,   ///< empty messages, which always go by MPI
  signal,   ///< a put with a signal, to another node
  counts,
  audit,
  address,  ///< of the one-sided algorithms, like the next
  copy,
  slot_head,  ///< one tag for each lane, like the next
  slot_body = slot_head + 2,
  first_free = slot_body + 2,  ///< for the layers above
  end = 36
};

constexpr Tag operator+(Tag first, std::size_t steps) { return Tag(static_cast<std::size_t>(first) + steps); }

/// The front of everything that the transport sends.
struct PacketHeader {
  enum class Kind : std::uint8_t {
    eager,            ///< A message, with its first bytes.
    eager_request,    ///< The same, from a sender that waits for a clear_to_send.
    fragment,         ///< More bytes of the message in the last packet that had some.
    data,             ///< The first bytes of a message that was cleared. The label is its handshake's number.
    request_to_send,  ///< A message whose bytes follow once a receive has matched it. The payload is an Announcement.
    clear_to_send,    ///< A receive has matched the message whose handshake's number is the label.
    detached,         ///< A message whose bytes are one of MPI's.
    stop,             ///< Its sender wants no more of the context's messages with Tag::program.
    stopped,          ///< The answer to that, which follows the last such message.
    new_ring          ///< The later packets are in the large ring whose number is the label.
  };

  std::uint64_t context_id = 0;  ///< its team's or its communicator's
  std::uint64_t label = 0;       ///< for the client's use
  std::uint32_t bytes = 0;       ///< of the whole message
  std::uint16_t serial = 0;      ///< ties a detached message to its body
  Tag tag{};
  Kind kind = Kind::eager;
};

/// A receiver that can read the bytes where they lie does so, and sets `bytes` in its clear_to_send. The sender
/// confirms that by data without bytes. If it has let go of its buffer meanwhile, it sends the bytes of its copy as
/// usual.
struct Announcement {
  static constexpr std::uint64_t nowhere = ~std::uint64_t{0};

  std::uint64_t bytes = 0;
  std::uint64_t place = nowhere;  ///< in the sender's lendable memory
};

using PacketKind = PacketHeader::Kind;

struct Packet {
  PacketHeader header;
  std::span<const std::byte> payload;
};

class TypeMap;

/// `bytes` of a buffer from `position` on, or with a map of its packed form.
struct PackedRange {
  const std::byte* data = nullptr;
  const TypeMap* map = nullptr;
  std::size_t position = 0;
  std::size_t bytes = 0;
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
